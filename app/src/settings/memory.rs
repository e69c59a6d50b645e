//! The settings page for each agent's notes.

use leptos::ev::SubmitEvent;
use leptos::prelude::*;
use perch_protocol::MemoryNote;

use crate::ui::{Fetched, Status, kept, replace_dialog, second_tap, select_input, text_area, text_input};
use crate::{api, device};

#[component]
pub fn Memory() -> impl IntoView {
    let status = Status::default();
    let agent = RwSignal::new("default".to_owned());
    let [name, text] = ["name", "text"].map(|field| *kept(format!("note-{field}"), String::new()));
    let options = Fetched::new(|| api::sessions::options(None));
    let notes = Fetched::new(move || api::agent::notes(agent.get()));
    // `edited` holds the agent and the name of the note that the form was filled from.
    let edited = StoredValue::new(None);
    let taken = RwSignal::new(None);
    let note = move |note: &MemoryNote| {
        let own = StoredValue::new(note.clone());
        let MemoryNote { name: title, text: body, .. } = note.clone();
        let edit = move || {
            name.set(own.get_value().name);
            text.set(own.get_value().text);
            edited.set_value(Some((agent.get(), name.get())));
            device::reveal("note-form", "nearest");
        };
        let delete = move |()| {
            // The deleted note stays in the form, unless another note is being written there.
            let is_kept = text.read().is_empty();
            if is_kept {
                edit();
            }
            let outcome = if is_kept { "Deleted. Save it again to undo that." } else { "Deleted." };
            let deleting = api::agent::delete_note(agent.get(), own.get_value().name);
            status.attempt(async move { deleting.await.inspect(|_| notes.refresh()).map(|_| outcome.to_owned()) });
        };
        view! {
            <li class="row is-tall">
                <span class="grow"><b>{title.clone()}</b><span class="meta clip">{body}</span></span>
                <button class="button is-quiet" aria-label=format!("Edit {title}") on:click=move |_| edit()>"Edit"</button>
                {second_tap("Delete", title.clone(), Callback::new(delete))}
            </li>
        }
    };
    let list = move |all: &Vec<MemoryNote>| match all.as_slice() {
        [] => view! { <p class="meta">"This agent has no notes yet."</p> }.into_any(),
        all => view! { <ul class="card rows">{all.iter().map(note).collect_view()}</ul> }.into_any(),
    };
    let save = move |may_replace: bool| {
        let agent = agent.get();
        let title = name.get().trim().to_owned();
        let body = text.get();
        let may_replace = may_replace || edited.get_value() == Some((agent.clone(), title.clone()));
        status.attempt(async move {
            if !may_replace && api::agent::notes(agent.clone()).await?.iter().any(|note| note.name == title) {
                taken.try_set(Some(format!("There is a note called “{title}” already. Its text would be lost.")));
                return Ok(String::new());
            }
            api::agent::save_note(agent, title, body).await?;
            [name, text].iter().for_each(|field| _ = field.try_set(String::new()));
            edited.try_set_value(None);
            notes.refresh();
            Ok("Saved.".to_owned())
        });
    };
    let submit = move |event: SubmitEvent| {
        event.prevent_default();
        save(false);
    };
    view! {
        <p>"The notes that bear on a message are put before the model with it. The agent writes some itself."</p>
        <div class="form">{options.view("the agents", move |options| select_input("Agent", options.agents.clone(), agent))}</div>
        {notes.view("the notes", list)}
        <form class="card form" id="note-form" on:submit=submit>
            {text_input("Name", "test-setup", name)}
            {text_area("Note, in Markdown", text)}
            <button class="button is-primary">"Save"</button>
            {status.view()}
        </form>
        {replace_dialog(taken, Callback::new(move |()| save(true)))}
    }
}
