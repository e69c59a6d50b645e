use leptos::prelude::*;
use perch_protocol::{Delivery, Typed};

use crate::ui::{Empty, Fetched, icon};
use crate::{api, browser};

#[component]
pub fn Audit() -> impl IntoView {
    let before = RwSignal::new(None);
    let rows = Fetched::new(move || api::panes::audit(before.get()));
    let page = move |rows: &Vec<Typed>| {
        let Some(oldest) = rows.last().map(|row| row.id) else {
            let title = if before.get().is_some() { "Nothing older" } else { "Nothing has been typed yet" };
            return view! { <Empty title /> }.into_any();
        };
        view! {
            <ol class="card rows">{rows.iter().map(row).collect_view()}</ol>
            {(oldest > 1).then(|| view! { <button class="button" on:click=move |_| before.set(Some(oldest))>"Older"</button> })}
        }
        .into_any()
    };
    view! {
        <p class="meta">"What was typed through Perch in the last 90 days, newest first. Secrets are left out."</p>
        <Show when=move || before.get().is_some()><button class="button" on:click=move |_| before.set(None)>"Newest"</button></Show>
        {rows.view("the audit log", page)}
    }
}

fn row(typed: &Typed) -> impl IntoView + use<> {
    let (class, name, word) = match typed.delivery {
        Delivery::Held => ("state", "clock", "Held"),
        Delivery::Sent => ("state", "send", "Sent"),
        Delivery::Confirmed => ("state", "done", "Confirmed"),
        Delivery::Failed => ("state is-failed", "failed", "Failed"),
    };
    view! {
        <li class="audit-row">
            <div class="pane-head"><b class="clip grow">{typed.target.clone()}</b><span class=class>{icon(name)}{word}</span></div>
            <pre class="code">{typed.what.clone()}</pre>
            {typed.reason.clone().map(|reason| view! { <p class="meta">{reason}</p> })}
            <p class="meta">{format!("{} · {}", browser::date_and_time(typed.at), typed.device)}</p>
        </li>
    }
}
