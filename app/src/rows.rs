//! One row of a chat or of a pane's conversation. The server has formatted it; here it is only shown, hidden or opened.

use std::sync::Arc;

use leptos::html::Img;
use leptos::prelude::*;
use perch_protocol::{Row, RowKind, SessionId, Switch, Task, TaskStatus};

use crate::device;
use crate::routes::{chat_href, file_href, with_file_links};
use crate::state::Preferences;
use crate::ui::{icon, with_code};

const THINKING_LINES: usize = 40;

/// What rows are shown with.
#[derive(Clone, Copy)]
pub struct RowContext {
    pub preferences: Preferences,
    /// This is the chat that holds the rows' pictures. A pane's conversation has none.
    pub chat: Option<Memo<Option<SessionId>>>,
    /// Whether the page can open the files that the rows name.
    pub opens_files: bool,
}

impl RowContext {
    fn html_of(self, row: &Row) -> String {
        if self.opens_files { with_file_links(&row.html, "") } else { row.html.clone() }
    }
}

pub fn picture(session: &SessionId, image: &str, class: &'static str, alt: &'static str) -> AnyView {
    let node = NodeRef::<Img>::new();
    let url = format!("/api/v1/sessions/{session}/images/{image}");
    node.on_load(move |image| device::show_picture(&image, &url));
    view! { <img node_ref=node class=class alt=alt /> }.into_any()
}

pub fn is_shown(context: RowContext, row: &Row) -> bool {
    match row.kind {
        RowKind::Tool | RowKind::Plan => row.prominent || context.preferences.is_on(Switch::ShowTools),
        RowKind::Memory => context.preferences.is_on(Switch::ShowMemory),
        RowKind::Thinking => context.preferences.is_on(Switch::VerboseThinking),
        _ => true,
    }
}

/// Returns whether a row is open before the reader has opened or closed it by hand.
fn starts_open(context: RowContext, row: &Row) -> bool {
    let is_on = |switch| context.preferences.is_on(switch);
    match row.kind {
        RowKind::Tool | RowKind::Plan if !row.prominent => {
            !context.preferences.tools_collapsed()
                && (is_on(Switch::VerboseTools) || row.failed || !row.html.is_empty())
        }
        RowKind::Memory => is_on(Switch::VerboseMemory),
        RowKind::Context => false,
        _ => true,
    }
}

/// Shows a row that offers no action, unless the reader's switches hide it.
pub fn if_shown(context: RowContext, row: Arc<Row>) -> AnyView {
    let own = row.clone();
    let is_visible = Memo::new(move |_| is_shown(context, &own));
    (move || is_visible.get().then(|| content(context, &row, ().into_any()))).into_any()
}

/// `actions` stand beside a message or a failure.
pub fn content(context: RowContext, row: &Arc<Row>, actions: AnyView) -> AnyView {
    let seq = row.seq;
    let text = row.summary.clone();
    match row.kind {
        RowKind::Message | RowKind::Incoming => message(context, row, actions),
        RowKind::Reply => view! { <div class="markdown" data-seq=seq inner_html=context.html_of(row)></div>{crate::ui::read_button()} }.into_any(),
        RowKind::Note => view! { <section class="card note" data-seq=seq><h3>{row.title.clone()}</h3><div class="markdown" inner_html=context.html_of(row)></div></section> }.into_any(),
        RowKind::Warning => view! { <p class="fallback">{icon("warn")}<span>{with_code(&text)}</span></p> }.into_any(),
        RowKind::Stopped => view! { <p class="state">{icon("stop")}{text}</p> }.into_any(),
        RowKind::Failure => view! { <div class="fallback">{icon("failed")}<span class="grow">{text}</span>{actions}</div> }.into_any(),
        _ => work(context, row.clone()),
    }
}

fn message(context: RowContext, row: &Row, actions: AnyView) -> AnyView {
    let seq = row.seq;
    let is_own = row.kind == RowKind::Message;
    let body = if row.html.is_empty() {
        row.details.clone().into_any()
    } else {
        view! { <div class="markdown" inner_html=context.html_of(row)></div> }.into_any()
    };
    view! {
        <div class="said" class:is-incoming=!is_own data-seq=seq>
            {actions}
            <div class="message">{(!is_own).then(|| view! { <a class="origin" href=row.child.as_ref().map(chat_href)>{row.title.clone()}</a> })}{body}{pictures(context, row)}</div>
        </div>
    }
    .into_any()
}

fn pictures(context: RowContext, row: &Row) -> AnyView {
    let session = context.chat.and_then(|chat| chat.get_untracked()).unwrap_or_default();
    row.images.iter().map(|image| picture(&session, image, "picture", "A picture")).collect_view().into_any()
}

fn sign_of(row: &Row) -> &'static str {
    match (row.kind, row.title.as_str()) {
        (RowKind::Thinking, _) => "think",
        (RowKind::Plan, _) => "plan",
        (RowKind::Memory, _) | (_, "Memory") => "memory",
        (RowKind::Context, _) | (_, "Read") => "file",
        (_, "Run") => "shell",
        (_, "Edit" | "Write") => "edit",
        (_, "Search" | "Find" | "Fetch") => "search",
        _ if row.child.is_some() => "fork",
        _ => "flow",
    }
}

fn work(context: RowContext, row: Arc<Row>) -> AnyView {
    let own = row.clone();
    let by_switches = Memo::new(move |_| starts_open(context, &own));
    let is_open = RwSignal::new(by_switches.get_untracked());
    Effect::watch(move || by_switches.get(), move |open, _, _| is_open.set(*open), false);
    let toggled = move |event| is_open.set(event_target::<web_sys::Element>(&event).has_attribute("open"));
    let status = format!("{}{}", row.status, if row.truncated { " (truncated)" } else { "" });
    let own = row.clone();
    let is_tool = row.kind == RowKind::Tool;
    view! {
        <details class="work" class:is-plan=row.kind == RowKind::Plan data-seq=row.seq open=move || is_open.get() on:toggle=toggled>
            <summary>
                {icon(sign_of(&row))}<b>{row.title.clone()}</b><span class="clip" class:mono=is_tool>{row.summary.clone()}</span>
                <span class="end"><span class="state" class:is-failed=row.failed>{row.failed.then(|| icon("failed"))}{status}</span></span>{icon("next")}
            </summary>
            {move || is_open.get().then(|| details(context, &own))}
        </details>
    }
    .into_any()
}

fn details(context: RowContext, row: &Row) -> AnyView {
    let code = |text: &str| view! { <pre class="code" tabindex="0">{text.to_owned()}</pre> }.into_any();
    match row.kind {
        RowKind::Plan => view! { <ul class="plan">{row.tasks.iter().map(task).collect_view()}</ul> }.into_any(),
        RowKind::Thinking => {
            let lines: Vec<&str> = row.details.lines().collect();
            let (shown, rest) = lines.split_at(lines.len().min(THINKING_LINES));
            view! { <p class="thinking">{shown.join("\n")}{(!rest.is_empty()).then(|| format!("\n… (+{} lines)", rest.len()))}</p> }.into_any()
        }
        RowKind::Tool => {
            let is_verbose = context.preferences.is_on(Switch::VerboseTools);
            let names_a_file = matches!(row.title.as_str(), "Read" | "Edit" | "Write") && !row.summary.ends_with('…');
            let file = (context.opens_files && names_a_file).then(|| file_href(&row.summary));
            view! {
                {is_verbose.then(|| code(&row.input))}
                {(!row.html.is_empty()).then(|| view! { <div class="markdown" inner_html=context.html_of(row)></div> })}
                {(row.html.is_empty() || is_verbose).then(|| code(&row.details))}
                {pictures(context, row)}
                {file.map(|href| view! { <a class="button is-quiet" href=href>"Open the file"{icon("file")}</a> })}
                {row.child.as_ref().map(|child| view! { <a class="button is-quiet" href=chat_href(child)>"Open its transcript"{icon("open")}</a> })}
            }
            .into_any()
        }
        _ => view! { <p class="thinking">{row.details.clone()}</p> }.into_any(),
    }
}

fn task(task: &Task) -> AnyView {
    let (sign, word) = match task.status {
        TaskStatus::Todo => ("todo", "To do: "),
        TaskStatus::Doing => ("running", "Doing: "),
        TaskStatus::Done => ("done", "Done: "),
    };
    view! { <li>{icon(sign)}<span class="hidden-label">{word}</span>{task.text.clone()}</li> }.into_any()
}
