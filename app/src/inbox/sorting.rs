//! Sorts all that goes on into the inbox's sections, and sums them up.

use leptos::prelude::*;
use perch_protocol::{Ask, AskId, Card, PaneId, PaneState, SessionId, TmuxStatus, plural};

use crate::hosts::OWN_HOST;
use crate::state::{Answers, Live};
use crate::ui::Empty;

#[derive(Clone, Copy)]
pub(super) struct Sorted {
    live: Live,
    /// These block somebody's work.
    pub asks: Memo<Vec<AskId>>,
    /// An agent has ended its turn with each of these.
    pub questions: Memo<Vec<AskId>>,
    pub failed: Memo<Vec<PaneId>>,
    /// Each has its name, and the reason why it cannot be watched.
    pub lost_hosts: Memo<Vec<(String, String)>>,
    pub finished: Memo<Vec<PaneId>>,
    pub working: Memo<Vec<PaneId>>,
    /// Each has its title.
    pub working_chats: Memo<Vec<(SessionId, String)>>,
}

impl Sorted {
    pub fn new(live: Live, answers: Answers, linked: Memo<Option<AskId>>) -> Self {
        let asks_where = move |in_prose: bool| {
            Memo::new(move |_| {
                let cards = live.cards.read();
                let is_of_agent =
                    |ask: &Ask| cards.iter().any(|card| Some(&card.id) == ask.pane.as_ref() && card.is_agent());
                let shown = answers.shown.read();
                let wanted = shown.iter().filter(|ask| (ask.is_open_question() && is_of_agent(ask)) == in_prose);
                let (first, others): (Vec<_>, Vec<_>) =
                    wanted.map(|ask| ask.id.clone()).partition(|id| linked.read().as_ref() == Some(id));
                [first, others].concat()
            })
        };
        let panes_where = move |test: fn(&Card) -> bool| {
            Memo::new(move |_| {
                live.cards.read().iter().filter(|card| !card.muted && test(card)).map(|card| card.id.clone()).collect()
            })
        };
        let lost_hosts = Memo::new(move |_| {
            let others = live.hosts.get().into_iter().map(|host| (host.name, host.tmux));
            let all = [(OWN_HOST.to_owned(), live.tmux.get())].into_iter().chain(others);
            all.filter_map(
                |(name, status)| if let TmuxStatus::Failed { reason } = status { Some((name, reason)) } else { None },
            )
            .collect()
        });
        let working_chats = Memo::new(move |_| {
            let chats = live.chats.read();
            let running = chats.iter().filter(|chat| chat.running && !live.is_asked_by(&chat.id));
            running.map(|chat| (chat.id.clone(), chat.title.clone())).collect()
        });
        Self {
            live,
            asks: asks_where(false),
            questions: asks_where(true),
            // A limit stays until work goes on, since the offer to continue is on its row.
            failed: panes_where(|card| card.has_failed() && (card.unseen.is_some() || card.limit_lifts_at.is_some())),
            lost_hosts,
            finished: panes_where(|card| card.unseen.is_some() && !card.has_failed()),
            working: panes_where(|card| {
                card.state != PaneState::Idle && !card.needs_user() && !card.serves && !card.lost
            }),
            working_chats,
        }
    }

    pub fn failure_count(self) -> usize {
        let inbox = self.live.inbox.read();
        let notices = inbox.notices.iter().filter(|notice| notice.is_failure).count();
        self.failed.read().len() + self.lost_hosts.read().len() + notices + inbox.interrupted.len()
    }

    pub fn working_count(self) -> usize {
        self.working.read().len() + self.working_chats.read().len()
    }

    pub fn summary(self) -> AnyView {
        let asks = self.asks.read().len();
        let questions = self.questions.read().len();
        let counted = |count: usize, words: &str| (count, format!("{count} {words}"));
        let parts = [
            ("is-needs", counted(asks, if asks == 1 { "needs you" } else { "need you" })),
            ("is-failed", counted(self.failure_count(), "failed")),
            ("", (questions, plural(questions, "question"))),
            ("", counted(self.finished.read().len(), "done")),
            ("", counted(self.working_count(), "working")),
        ];
        let shown = parts.into_iter().filter(|(_, (count, _))| *count > 0);
        shown.map(|(class, (_, words))| view! { <span class=class>{words}</span> }).collect_view().into_any()
    }

    /// Says that nothing needs the user, but only if nothing has failed and every host has been heard from.
    pub fn all_clear(self) -> Option<AnyView> {
        let is_starting = self.live.tmux.get() == TmuxStatus::Starting
            || self.live.hosts.read().iter().any(|host| host.tmux == TmuxStatus::Starting);
        let title = match self.asks.read().len() + self.questions.read().len() + self.failure_count() {
            0 if is_starting => "Still connecting",
            0 => "Nothing needs you",
            _ => return None,
        };
        Some(
            view! { <Empty title><p>"Questions and approvals from your panes and chats appear here."</p></Empty> }
                .into_any(),
        )
    }
}
