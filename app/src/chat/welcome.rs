//! What a new chat shows before its first message.

use leptos::prelude::*;
use leptos::task::spawn_local;
use perch_protocol::{ChatOptions, ChatSetup, Workplace};

use super::state::Chat;
use crate::api;
use crate::recipe::RecipeForm;
use crate::state::Link;
use crate::ui::{Empty, problem};

const EXAMPLE_CONFIG: &str = r#"[defaults]
model = "local:your-model"

[providers.local]
api = "openai-chat"
base_url = "http://127.0.0.1:8080/v1""#;

#[component]
pub fn Welcome() -> impl IntoView {
    let setup = expect_context::<Chat>().live.chat_setup;
    move || {
        match setup.get() {
        ChatSetup::Ready { model } => view! { <Empty title="Start a chat"><p>"Your message goes to "<code>{model}</code>"."</p><Choices /></Empty> }.into_any(),
        ChatSetup::Broken { reason } => view! { <Empty title="The config needs mending">{problem(reason)}</Empty> }.into_any(),
        ChatSetup::NoModel { config_file } => view! {
            <Empty title="Add a model to chat">
                <a class="button is-primary" href="/settings/models">"Add a provider"</a>
                <p>"Or put this in "<code>{config_file}</code>". This page notices when you save it. Panes work without a model."</p>
                <pre class="code" tabindex="0">{EXAMPLE_CONFIG}</pre>
            </Empty>
        }
        .into_any(),
    }
    }
}

#[component]
fn Choices() -> impl IntoView {
    let chat = expect_context::<Chat>();
    let options = RwSignal::<ChatOptions>::default();
    Effect::new(move || {
        let folder = chat.folder.get();
        if chat.live.link.get() == Link::Live {
            spawn_local(
                async move { _ = api::sessions::options(folder).await.map(|fetched| options.try_set(fetched)) },
            );
        }
    });
    let agents = Memo::new(move |_| options.get().agents);
    let branches_off = Memo::new(move |_| {
        let folder = chat.folder.get().or_else(|| options.read().folders.first().cloned());
        folder.filter(|_| chat.branch.read().is_some())
    });
    let chosen = |event| Some(event_target_value(&event)).filter(|value| !value.trim().is_empty());
    let agent = move |name: String| view! { <option selected=chat.agent.get_untracked().as_ref() == Some(&name)>{name.clone()}</option> };
    view! {
        <div class="form">
            <label>
                "Folder"
                <span class="field">
                    <input
                        list="folders"
                        autocapitalize="off"
                        spellcheck="false"
                        value=chat.folder.get_untracked()
                        placeholder=move || options.read().folders.first().cloned()
                        on:change=move |event| chat.folder.set(chosen(event))
                    />
                </span>
            </label>
            <datalist id="folders">{move || options.get().folders.into_iter().map(|folder| view! { <option value=folder></option> }).collect_view()}</datalist>
            <label>
                "New branch, in a worktree of its own"
                <span class="field">
                    <input autocapitalize="off" spellcheck="false" placeholder="None" value=chat.branch.get_untracked() on:input=move |event| chat.branch.set(chosen(event)) />
                </span>
            </label>
            {move || branches_off.get().map(|path| view! { <RecipeForm of=Workplace::Folder { host: None, path } only_to_ask=true on_saved=Callback::new(|()| ()) /> })}
            <label>
                "Agent"
                <span class="field"><select on:change=move |event| chat.agent.set(chosen(event))>{move || agents.get().into_iter().map(agent).collect_view()}</select></span>
            </label>
        </div>
    }
}
