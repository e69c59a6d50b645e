//! Each agent's notes.

use leptos::ev::SubmitEvent;
use leptos::prelude::*;
use perch_protocol::MemoryNote;

use crate::api;
use crate::ui::{Fetched, Status, select_input, text_area, text_input};

#[component]
pub fn Memory() -> impl IntoView {
    let (status, agent, [name, text]) =
        (Status::default(), RwSignal::new("default".to_owned()), [(); 2].map(|()| RwSignal::<String>::default()));
    let (options, notes) =
        (Fetched::new(|| api::sessions::options(None)), Fetched::new(move || api::agent::notes(agent.get())));
    let note = move |note: &MemoryNote| {
        let (own, MemoryNote { name: title, text: body, .. }) = (StoredValue::new(note.clone()), note.clone());
        let edit = move || {
            name.set(own.get_value().name);
            text.set(own.get_value().text);
        };
        // It stays in the form, so that one tap cannot lose it.
        let delete = move |_| {
            edit();
            let deleting = api::agent::delete_note(agent.get(), own.get_value().name);
            status.attempt(async move {
                deleting.await.inspect(|_| notes.refresh()).map(|_| "Deleted. Save it again to undo that.".to_owned())
            });
        };
        view! {
            <li class="row is-tall">
                <span class="grow"><b>{title.clone()}</b><span class="meta clip">{body}</span></span>
                <button class="button is-quiet" aria-label=format!("Edit {title}") on:click=move |_| edit()>"Edit"</button>
                <button class="button is-quiet" aria-label=format!("Delete {title}") on:click=delete>"Delete"</button>
            </li>
        }
    };
    let list = move |all: &Vec<MemoryNote>| match all.as_slice() {
        [] => view! { <p class="meta">"This agent has no notes yet."</p> }.into_any(),
        all => view! { <ul class="card rows">{all.iter().map(note).collect_view()}</ul> }.into_any(),
    };
    let submit = move |event: SubmitEvent| {
        event.prevent_default();
        let saving = api::agent::save_note(agent.get(), name.get(), text.get());
        status.attempt(async move {
            saving.await?;
            [name, text].iter().for_each(|field| _ = field.try_set(String::new()));
            notes.refresh();
            Ok("Saved.".to_owned())
        });
    };
    view! {
        <p>"The notes that bear on a message are put before the model with it. The agent writes some itself."</p>
        <div class="form">{options.view("the agents", move |options| select_input("Agent", options.agents.clone(), agent))}</div>
        {notes.view("the notes", list)}
        <form class="card form" on:submit=submit>
            {text_input("Name", "test-setup", name)}
            {text_area("Note, in Markdown", text)}
            <button class="button is-primary">"Save"</button>
            {status.view()}
        </form>
    }
}
