//! The sheets that open over the chat.

use leptos::ev::SubmitEvent;
use leptos::prelude::*;
use leptos::task::spawn_local;
use perch_protocol::{ExportFormat, ExportPreview, KeyAction, Switch, plural};

use super::keys;
use super::state::{Chat, Sheet};
use crate::ui::{Dialog, Field, Selector, loading, problem};
use crate::{api, device};

#[component]
pub fn Sheets() -> impl IntoView {
    let chat = expect_context::<Chat>();
    let on_close = Callback::new(move |()| chat.sheet.set(None));
    let framed = move |title: &str, class, body: AnyView| {
        view! { <Dialog title class on_close><div class="scroll" tabindex="0">{body}</div></Dialog> }.into_any()
    };
    move || {
        chat.sheet.get().map(|sheet| match sheet {
            Sheet::Menu => framed("Commands and switches", "", (menu(chat), switches(chat)).into_any()),
            Sheet::Switches => framed("Show and verbose", "", switches(chat)),
            Sheet::Show { title, html } => framed(&title, "is-wide", view! { <div class="markdown" inner_html=html></div> }.into_any()),
            Sheet::Export(format) => framed("Export", "is-wide", export(chat, format)),
            Sheet::Editor => framed("Write a message", "is-full", editor(chat)),
            Sheet::EditWaiting(entry, text) => framed("Edit the waiting message", "", super::queue::edit(chat, entry, text)),
            Sheet::PutBack(forking, files) => framed("Put the files back too?", "", super::fork::put_back(chat, forking, files)),
            Sheet::Rename => framed("Rename", "", rename(chat)),
            Sheet::Delete => framed("Delete this chat?", "", delete(chat)),
            Sheet::Pick { title, choices } => {
                let on_pick = Callback::new(move |command: String| {
                    chat.run(&command);
                    chat.sheet.set(None);
                });
                view! { <Dialog title class="is-selector" on_close><Selector choices=Signal::stored(choices) on_pick /></Dialog> }.into_any()
            }
        })
    }
}

/// Lists every command and key, so that they can be tapped on a touch screen.
fn menu(chat: Chat) -> AnyView {
    let item = move |label: String, note: String, deed: Box<dyn Fn() + Send>| {
        let press = move |_| {
            chat.sheet.set(None);
            deed();
        };
        view! { <li><button class="row" on:click=press><span class="grow clip">{label}</span><span class="meta mono">{note}</span></button></li> }
    };
    let controls = chat.live.transcript.controls.get_untracked();
    let commands = controls
        .commands
        .into_iter()
        .filter(|command| !matches!(command.name.as_str(), "show" | "verbose"))
        .map(|command| {
            let name = format!("/{}", command.name);
            let own = format!("/{}", command.name);
            let label = if command.description.is_empty() { command.name } else { command.description };
            item(
                label,
                name,
                Box::new(move || if own == "/rename" { chat.sheet.set(Some(Sheet::Rename)) } else { chat.offer(&own) }),
            )
        });
    let keys = controls.keys.into_iter().filter(|key| !matches!(key.action, KeyAction::Command(_) | KeyAction::Steer));
    let keys = keys.map(|key| item(key.description, key.chord, Box::new(move || keys::act(chat, key.action.clone()))));
    let delete =
        item("Delete the chat".to_owned(), String::new(), Box::new(move || chat.sheet.set(Some(Sheet::Delete))));
    view! { <ul class="card rows">{commands.chain(keys).chain([delete]).collect_view()}</ul> }.into_any()
}

fn switches(chat: Chat) -> AnyView {
    let switch = |switch: Switch| {
        let title = match switch {
            Switch::ShowMemory => "Show memory",
            Switch::ShowTools => "Show tools and plans",
            Switch::VerboseTools => "Tools' full input and output",
            Switch::VerboseMemory => "Memory's full text",
            Switch::VerboseSystem => "The system prompt",
            Switch::VerboseThinking => "Thinking",
        };
        view! {
            <li>
                <label class="row">
                    <span class="grow">{title}</span><span class="meta mono">{format!("/{} {}", switch.words().0, switch.words().1)}</span>
                    <input type="checkbox" role="switch" prop:checked=move || chat.preferences.is_on(switch) on:change=move |event| chat.preferences.set(switch, event_target_checked(&event)) />
                </label>
            </li>
        }
    };
    view! { <ul class="card rows">{Switch::ALL.map(switch)}</ul> }.into_any()
}

fn export(chat: Chat, format: ExportFormat) -> AnyView {
    let id = chat.id.get_untracked().unwrap_or_default();
    let preview = RwSignal::new(None);
    let result = RwSignal::new(String::new());
    let url = StoredValue::new(format!("/api/v1/sessions/{id}/export?format={format}"));
    spawn_local(async move { _ = preview.try_set(Some(api::sessions::preview(id, format).await)) });
    let tab = move |own: ExportFormat, label: &'static str| {
        view! { <button class="key" aria-pressed=(own == format).to_string() on:click=move |_| chat.sheet.set(Some(Sheet::Export(own)))>{label}</button> }
    };
    let hand_over = move |how: &'static str, name: String| {
        move |_| {
            let url = url.get_value();
            let name = name.clone();
            spawn_local(async move {
                _ = result.try_set(device::hand_over(how, &url, &name).await.as_string().unwrap_or_default())
            });
        }
    };
    let shown = move |ExportPreview { name, bytes, start }: ExportPreview| {
        view! {
            <div class="buttons">
                <button class="button is-primary" on:click=hand_over("download", name.clone())>"Download"</button>
                <button class="button" on:click=hand_over("copy", name.clone())>"Copy"</button>
                {device::can_share().then(|| view! { <button class="button" on:click=hand_over("share", name.clone())>"Share"</button> })}
                <span class="meta" role="status">{result}</span>
            </div>
            <p class="meta">{format!("{name} · {}{}", plural(bytes, "byte"), if start.len() < bytes { " · this is its start" } else { "" })}</p>
            <pre class="code">{start}</pre>
        }
        .into_any()
    };
    view! {
        <div class="buttons">{tab(ExportFormat::Markdown, "Markdown")}{tab(ExportFormat::Json, "JSON Lines")}</div>
        {move || preview.get().map_or_else(|| loading("the preview"), |fetched| fetched.map_or_else(|error| problem(error.message.clone()), shown))}
    }
    .into_any()
}

fn editor(chat: Chat) -> AnyView {
    let is_in_tmux = RwSignal::new(false);
    let failure = RwSignal::new(None);
    let exchange = move |text: Option<String>| {
        chat.with(async move |id| {
            match api::sessions::edit_draft(id, text.clone()).await {
                Err(error) => _ = failure.try_set(Some(error.message.clone())),
                Ok(_) if text.is_some() => _ = is_in_tmux.try_set(true),
                Ok(saved) => {
                    chat.history.add(&chat.draft.text());
                    chat.draft.set(saved.trim_end().to_owned());
                    chat.sheet.set(None);
                }
            }
            Ok(())
        });
    };
    let has_editor = chat.preferences.defaults.read_untracked().has_editor;
    view! {
        <div class="editor">
            <Field draft=chat.draft label="Your message" placeholder="Enter starts a line here" autofocus=true />
            {move || failure.get().map(problem)}
            <Show when=move || is_in_tmux.get()><p class="meta" role="status">"It is open in the tmux window "<code>"perch-draft"</code>". Save it there, and then take the text."</p></Show>
            <div class="buttons">
                <button class="button is-primary" on:click=move |_| chat.sheet.set(None)>"Done"</button>
                {has_editor.then(|| view! { <button class="button" on:click=move |_| exchange(Some(chat.draft.text()))>"Open in tmux"</button> })}
                <Show when=move || is_in_tmux.get()><button class="button" on:click=move |_| exchange(None)>"Take the text"</button></Show>
            </div>
        </div>
    }
    .into_any()
}

fn rename(chat: Chat) -> AnyView {
    let title =
        RwSignal::new(chat.live.transcript.status.get_untracked().map(|status| status.chat.title).unwrap_or_default());
    let submit = move |event: SubmitEvent| {
        event.prevent_default();
        chat.run(&format!("/rename {}", title.get()));
        chat.sheet.set(None);
    };
    view! { <form class="form" on:submit=submit><label>"Title"<span class="field"><input autofocus bind:value=title /></span></label><button class="button is-primary">"Rename"</button></form> }.into_any()
}

fn delete(chat: Chat) -> AnyView {
    let confirm = move |_| {
        chat.with(async move |id| api::sessions::delete(id).await.map(|()| chat.go("/chats".to_owned())));
        chat.sheet.set(None);
    };
    view! { <p>"Its work is stopped, and its messages, pictures and children are gone for good."</p><div class="buttons"><button class="button is-danger" on:click=confirm>"Delete"</button></div> }.into_any()
}
