//! The settings page for providers and their models.

use leptos::ev::SubmitEvent;
use leptos::prelude::*;
use perch_protocol::{Api, NewProvider, ProviderInfo, Providers, Setting};

use crate::api;
use crate::ui::{Fetched, Status, kept, replace_dialog, second_tap, select_input, text_input};

/// Each preset holds a label, a provider's name, an API format and an address to start from.
const PRESETS: [(&str, &str, Api, &str); 6] = [
    ("llama.cpp", "local", Api::OpenaiChat, "http://127.0.0.1:8080/v1"),
    ("Ollama", "ollama", Api::OpenaiChat, "http://127.0.0.1:11434/v1"),
    ("Anthropic", "anthropic", Api::Anthropic, "https://api.anthropic.com/v1"),
    ("OpenAI", "openai", Api::OpenaiResponses, "https://api.openai.com/v1"),
    ("Gemini", "gemini", Api::Gemini, "https://generativelanguage.googleapis.com/v1beta"),
    ("OpenRouter", "openrouter", Api::OpenaiChat, "https://openrouter.ai/api/v1"),
];

#[component]
pub fn Models() -> impl IntoView {
    let fetched = Fetched::new(api::agent::providers);
    let list = move |all: &Providers| {
        let default = all
            .default_model
            .as_ref()
            .map_or_else(|| "No model is set for chat yet.".to_owned(), |model| format!("New chats use {model}."));
        view! { <p>{default}</p>{all.providers.iter().map(|one| provider(one.clone(), fetched)).collect_view()} }
            .into_any()
    };
    view! { {fetched.view("the providers", list)}<h3>"Add a provider"</h3><AddProvider fetched /> }
}

fn provider(info: ProviderInfo, fetched: Fetched<Providers>) -> AnyView {
    let status = Status::default();
    let models = RwSignal::<Vec<String>>::default();
    let model = RwSignal::<String>::default();
    let name = StoredValue::new(info.name.clone());
    let list = move |_| {
        status.attempt(async move {
            let listed = api::agent::models(name.get_value()).await?;
            let listed: Vec<String> = listed.iter().map(|full| id_in(full).to_owned()).collect();
            model.try_set(listed.first().cloned().unwrap_or_default());
            let found = format!("It offers {}.", perch_protocol::plural(listed.len(), "model"));
            models.try_set(listed);
            Ok(found)
        });
    };
    let full_name = move || format!("{}:{}", name.read_value(), model.read_untracked().trim());
    let test = move |_| status.attempt(api::agent::test_model(full_name()));
    let is_editing = RwSignal::new(false);
    let remove = Callback::new(move |()| {
        status.attempt(async move {
            let removed = api::agent::remove_provider(name.get_value()).await;
            fetched.refresh();
            removed.map(|()| String::new())
        });
    });
    let edited = info.clone();
    let choose = move |_| {
        status.attempt(async move {
            api::settings::change(Setting::DefaultModel(full_name())).await?;
            fetched.refresh();
            Ok(String::new())
        });
    };
    view! {
        <section class="card form" aria-label=info.name.clone()>
            <h3>{info.name.clone()}</h3>
            <p class="meta">{format!("{} · {} · {}", info.api, info.origin, info.key_source)}</p>
            {move || (!models.read().is_empty()).then(|| select_input("Its list", models.get(), model))}
            {text_input("Model", "Its id, if it is in no list", model)}
            <div class="buttons">
                <button class="button" on:click=list>"List its models"</button>
                <Show when=move || !model.read().is_empty()>
                    <button class="button" on:click=test>"Test"</button>
                    <button class="button is-primary" on:click=choose>"Use for chat"</button>
                </Show>
                <button class="button is-quiet" aria-expanded=move || is_editing.get().to_string() on:click=move |_| is_editing.set(!is_editing.get())>"Edit"</button>
                {second_tap("Remove", info.name.clone(), remove)}
            </div>
            {move || is_editing.get().then(|| edit_provider(&edited, fetched, is_editing))}
            {status.view()}
        </section>
    }
    .into_any()
}

fn id_in(full_name: &str) -> &str {
    full_name.split_once(':').map_or(full_name, |(_, id)| id)
}

fn edit_provider(info: &ProviderInfo, fetched: Fetched<Providers>, is_editing: RwSignal<bool>) -> AnyView {
    let status = Status::default();
    let name = info.name.clone();
    let format = RwSignal::new(info.api.to_string());
    let [base_url, key] = [(); 2].map(|()| RwSignal::new(String::new()));
    let save = move |event: SubmitEvent| {
        event.prevent_default();
        let api = format.read().parse().unwrap_or_default();
        let saving =
            api::agent::add_provider(NewProvider { name: name.clone(), api, base_url: base_url.get(), key: key.get() });
        status.attempt(async move {
            saving.await?;
            is_editing.try_set(false);
            fetched.refresh();
            Ok(String::new())
        });
    };
    view! {
        <form class="form" on:submit=save>
            {select_input("Format", Api::ALL.iter().map(ToString::to_string).collect(), format)}
            {text_input("Address", "As it is", base_url)}
            <label>"Key"<span class="field"><input type="password" autocomplete="off" placeholder="As it is, unless the server changes" bind:value=key /></span></label>
            <button class="button is-primary">"Save"</button>
            {status.view()}
        </form>
    }
    .into_any()
}

#[component]
fn AddProvider(fetched: Fetched<Providers>) -> impl IntoView {
    let status = Status::default();
    let [name, base_url] = ["name", "address"].map(|field| *kept(format!("provider-{field}"), String::new()));
    let format = *kept("provider-format", Api::default().to_string());
    // A key is never stored in the browser.
    let key = RwSignal::new(String::new());
    let preset = move |(label, own, api, address): (&'static str, &'static str, Api, &'static str)| {
        let fill = move |_| {
            name.set(own.to_owned());
            format.set(api.to_string());
            base_url.set(address.to_owned());
        };
        view! { <button type="button" class="key" on:click=fill>{label}</button> }
    };
    let taken = RwSignal::new(None);
    let add = move |may_replace: bool| {
        let provider = NewProvider {
            name: name.get(),
            api: format.read().parse().unwrap_or_default(),
            base_url: base_url.get(),
            key: key.get(),
        };
        status.attempt(async move {
            let title = provider.name.trim();
            if !may_replace && api::agent::providers().await?.providers.iter().any(|known| known.name == title) {
                let key = "Its key stays only if you give none and the address is on the same server.";
                taken.try_set(Some(format!("There is a provider called “{title}” already. {key}")));
                return Ok(String::new());
            }
            api::agent::add_provider(provider).await?;
            [name, base_url, key].iter().for_each(|field| _ = field.try_set(String::new()));
            fetched.refresh();
            Ok("Added. List its models above, and choose one.".to_owned())
        });
    };
    let submit = move |event: SubmitEvent| {
        event.prevent_default();
        add(false);
    };
    view! {
        <form class="card form" on:submit=submit>
            <div class="buttons">{PRESETS.map(preset)}</div>
            {text_input("Name", "local", name)}
            {select_input("Format", Api::ALL.iter().map(ToString::to_string).collect(), format)}
            {text_input("Address", "http://127.0.0.1:8080/v1", base_url)}
            <label>"Key"<span class="field"><input type="password" autocomplete="off" placeholder="None, the key, or $VARIABLE" bind:value=key /></span></label>
            <p class="meta">"A key is kept in Perch's data folder, and never comes back to a browser."</p>
            <button class="button is-primary">"Add"</button>
            {status.view()}
        </form>
        {replace_dialog(taken, Callback::new(move |()| add(true)))}
    }
}
