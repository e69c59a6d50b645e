//! Settings that are kept in the user's config file.

use leptos::prelude::*;
use leptos::task::spawn_local;
use perch_protocol::{Setting, Setup};

use crate::api;
use crate::state::use_live;
use crate::ui::{Fetched, Status, kept, problem, text_area};

/// The set-up as the server last told it, and the way to change it.
#[derive(Clone, Copy)]
pub struct Editor {
    pub setup: Fetched<Setup>,
    error: RwSignal<Option<String>>,
}

impl Editor {
    pub fn new() -> Self {
        Self { setup: Fetched::new(api::settings::get), error: RwSignal::new(None) }
    }

    pub fn change(self, setting: Setting) {
        spawn_local(async move {
            let error = api::settings::change(setting).await.err();
            // A switch has moved although the setting has not, and must be drawn again.
            if error.is_some() {
                self.setup.clear();
            }
            self.error.try_set(error.map(|error| error.message.clone()));
            self.setup.refresh();
        });
    }

    pub fn view(self, draw: impl Fn(&Setup) -> AnyView + Send + 'static) -> impl IntoView {
        (move || self.error.get().map(problem), self.setup.view("the settings", draw))
    }

    pub fn switch(
        self,
        on: bool,
        setting: fn(bool) -> Setting,
        title: &'static str,
        note: &'static str,
    ) -> impl IntoView {
        view! {
            <li>
                <label class="row is-tall">
                    <span class="grow"><b>{title}</b><span class="meta">{note}</span></span>
                    <input type="checkbox" role="switch" prop:checked=on on:change=move |event| self.change(setting(event_target_checked(&event))) />
                </label>
            </li>
        }
    }
}

#[component]
pub fn PaneSettings() -> impl IntoView {
    let editor = Editor::new();
    let switches = editor.view(move |setup| {
        view! {
            <h3>"Reader model"</h3>
            {reader(editor, setup)}
            <ul class="card rows">
                {editor.switch(setup.focus_on_tap, Setting::FocusOnTap, "Focus the pane in tmux", "Tapping a card also selects its pane at the desk.")}
            </ul>
            <p class="meta">"The budget, excluded panes and more are in "<code>{setup.config_file.clone()}</code>"."</p>
        }
        .into_any()
    });
    (switches, QuickReplies())
}

#[component]
fn QuickReplies() -> impl IntoView {
    let lines = kept("quick-replies", use_live().looks.read_untracked().quick_replies.join("\n"));
    let status = Status::default();
    let save = move |_| {
        let replies = lines.read().lines().map(str::trim).filter(|line| !line.is_empty()).map(str::to_owned).collect();
        status.attempt(async move {
            api::settings::change(Setting::QuickReplies(replies)).await?;
            lines.forget();
            Ok("Saved.".to_owned())
        });
    };
    view! {
        <h3>"Quick replies"</h3>
        <div class="form">
            {text_area("One on each line", *lines)}
            <div class="actions"><button class="button" on:click=save>"Save quick replies"</button></div>
            {status.view()}
        </div>
    }
}

/// Says what would be sent where, beside the one tap that allows it.
pub fn reader(editor: Editor, setup: &Setup) -> AnyView {
    let Some(offer) = setup.reader.clone() else {
        return view! {
            <p>
                "Cards come from agents' own records and from screens. A model can make more of a screen. To have one offered here, start Perch with "
                <code>"GEMINI_API_KEY"</code>" set, or add any model to "<code>{setup.config_file.clone()}</code>"."
            </p>
        }
        .into_any();
    };
    let (verb, button) =
        if offer.in_use { ("goes", "Stop sending screens") } else { ("will go", "Let it read my panes") };
    let model = offer.model.clone();
    let origin = offer.origin.clone();
    let toggle = move |_| editor.change(Setting::Reader(Some(offer.clone()).filter(|offer| !offer.in_use)));
    view! {
        <p>
            "The visible text and title of each pane "{verb}" to "<code>{model}</code>" at "<code>{origin}</code>
            " when its meaning changes. Likely secrets are blacked out first, but that can miss some."
        </p>
        <button class="button" on:click=toggle>{button}</button>
    }
    .into_any()
}
