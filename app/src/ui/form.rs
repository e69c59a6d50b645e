//! Labelled controls for plain forms.

use leptos::html::Input;
use leptos::prelude::*;
use web_sys::FileList;

use super::icons::icon;

pub fn text_input(label: &'static str, placeholder: &'static str, value: RwSignal<String>) -> AnyView {
    view! { <label>{label}<span class="field"><input placeholder=placeholder autocomplete="off" autocapitalize="off" bind:value=value /></span></label> }.into_any()
}

pub fn text_area(label: &'static str, value: RwSignal<String>) -> AnyView {
    view! { <label>{label}<span class="field"><textarea rows="4" bind:value=value>{value.get_untracked()}</textarea></span></label> }.into_any()
}

pub fn select_input(label: &'static str, options: Vec<String>, value: RwSignal<String>) -> AnyView {
    let option = move |option: String| {
        let own = option.clone();
        view! { <option prop:selected=move || *value.read() == own>{option}</option> }
    };
    let options = options.into_iter().map(option).collect_view();
    view! { <label>{label}<span class="field"><select on:change=move |event| value.set(event_target_value(&event))>{options}</select></span></label> }.into_any()
}

/// Shows a button that opens the file chooser. A phone's chooser offers its camera too.
#[component]
pub fn AttachButton(
    on_files: Callback<Option<FileList>>,
    #[prop(optional, into)] disabled: Signal<bool>,
) -> impl IntoView {
    let input = NodeRef::<Input>::new();
    let chosen = move |_| {
        if let Some(input) = input.get_untracked() {
            on_files.run(input.files());
            input.set_value("");
        }
    };
    view! {
        <input type="file" multiple hidden node_ref=input on:change=chosen />
        <button class="icon-button attach" aria-label="Attach a file" disabled=disabled on:click=move |_| _ = input.get_untracked().map(|input| input.click())>
            {icon("attach")}
        </button>
    }
}
