//! Sends the conversation of the one pane whose Conversation tab a browser has open.

use std::sync::Arc;

use futures::{StreamExt, future};
use perch_panes::Reports;
use perch_protocol::{ConversationPage, ConversationUpdate, Detail, Event, PaneId, Problem, ServerMessage};
use perch_render::rows;
use perch_tasks::{isolated, ticks};
use perch_transcripts::{Conversation, Page};

use crate::Feed;

/// What a client lacks, before it is rendered.
enum Difference {
    Whole(Option<Page>),
    From(u64, Vec<Arc<Event>>),
}

pub(crate) fn follow(pane: PaneId, mut reports: Reports) -> Feed {
    reports.mark_changed();
    let mut sent: Option<Option<Conversation>> = None;
    let differences = ticks(reports.clone()).filter_map(move |()| {
        let present = reports.borrow().as_ref().map(|report| report.conversation.clone());
        let difference = match (&sent, &present) {
            (Some(None), None) => None,
            (Some(Some(sent)), Some(present)) if sent.is_same_session(present) => difference(sent, present),
            _ => Some(Difference::Whole(present.as_ref().map(Conversation::latest))),
        };
        sent = Some(present);
        future::ready(difference)
    });
    differences.then(move |difference| message(pane.clone(), difference)).boxed()
}

/// A result changes an earlier event and a rewind drops some, so all is sent again from the first that differs.
fn difference(sent: &Conversation, present: &Conversation) -> Option<Difference> {
    let whole = || Some(Difference::Whole(Some(present.latest())));
    let Some(oldest) = present.events.first() else { return if sent.events.is_empty() { None } else { whole() } };
    // If the two share no event, there may be a gap between them.
    let Some(start) = sent.events.iter().position(|event| event.seq == oldest.seq) else { return whole() };
    let sent = &sent.events[start..];
    let same = sent.iter().zip(&present.events).take_while(|(old, new)| old == new).count();
    let from = [sent.get(same), present.events.get(same)].into_iter().flatten().map(|event| event.seq).min()?;
    Some(Difference::From(from, present.events[same..].to_vec()))
}

async fn message(pane: PaneId, difference: Difference) -> Result<ServerMessage, Problem> {
    let render = move || match difference {
        Difference::Whole(page) => ConversationUpdate::Whole(
            page.map(|page| ConversationPage { rows: rows::of_shared_events(&page.events), more: page.has_earlier }),
        ),
        Difference::From(from, events) => ConversationUpdate::From { from, rows: rows::of_shared_events(&events) },
    };
    Ok(Detail::Conversation { pane, update: isolated(render).await? }.into())
}
