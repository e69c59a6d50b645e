//! Asks before something of the user's is lost.

use leptos::prelude::*;

use super::dialog::Dialog;

/// Shows a button that acts on its second tap. If one tap acted, a hasty second would hit the row that had moved up.
pub fn second_tap(verb: &'static str, name: String, act: Callback<()>) -> AnyView {
    let is_armed = RwSignal::new(false);
    let word = move || if is_armed.get() { format!("Really {}", verb.to_lowercase()) } else { verb.to_owned() };
    let tap = move |_| {
        let was_armed = is_armed.get();
        is_armed.set(!was_armed);
        if was_armed {
            act.run(());
        }
    };
    view! {
        <button class="button" class:is-quiet=move || !is_armed.get() class:is-danger=is_armed aria-label=move || format!("{} {name}", word()) on:click=tap on:blur=move |_| _ = is_armed.try_set(false)>
            {word}
        </button>
    }
    .into_any()
}

/// Asks whether to replace something. The dialog is open while `taken` holds a sentence on what would be replaced.
pub fn replace_dialog(taken: RwSignal<Option<String>>, replace: Callback<()>) -> AnyView {
    let close = Callback::new(move |()| taken.set(None));
    let confirm = move |_| {
        close.run(());
        replace.run(());
    };
    let dialog = move |warning: String| {
        view! {
            <Dialog title="This name is taken" on_close=close>
                <div class="form">
                    <p>{warning}</p>
                    <div class="actions">
                        <button class="button" on:click=move |_| close.run(())>"Cancel"</button>
                        <button class="button is-danger" on:click=confirm>"Replace it"</button>
                    </div>
                </div>
            </Dialog>
        }
    };
    (move || taken.get().map(dialog)).into_any()
}
