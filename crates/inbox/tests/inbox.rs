//! The inbox on a real store and a private tmux, without a server.

#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

use std::sync::Arc;

use perch_access::Devices;
use perch_api::{AsksApi, NoticesApi, PaneInputApi, SendText};
use perch_config::{Config, Places};
use perch_inbox::{Asks, AuditLog, HeldMessages, Notices, PaneAsks, PaneInput, Question, Questions};
use perch_panes::{Panes, Tmux};
use perch_protocol::{Answer, Ask, Card, Delivery, Device, PaneState, ProblemCode};
use perch_store::Store;
use perch_testkit::{PrivateTmux, eventually};

struct Fixture {
    panes: Arc<Panes>,
    input: PaneInput,
    held: HeldMessages,
    notices: Notices,
    questions: Questions,
    asks: Asks,
    device: Device,
}

impl Fixture {
    async fn watching(tmux: &PrivateTmux) -> Self {
        let places = Places::under(tmux.folder());
        let store = Store::open(tmux.folder()).await.unwrap();
        let config = Config::built_in(&places).unwrap();
        let server = Tmux::local(Some(tmux.socket()));
        let panes = Panes::start(server, store.panes.clone(), Default::default(), &places, &config).await.unwrap();
        let panes = Arc::new(panes);
        let audit = AuditLog::new(store.audit.clone());
        let notices = Notices::load(store.notices.clone()).await.unwrap();
        let held = HeldMessages::resume(&store, panes.clone(), audit.clone(), notices.clone()).await.unwrap();
        let input = PaneInput::new(panes.clone(), audit.clone(), held.clone());
        let questions = Questions::new(audit);
        let of_panes = PaneAsks { panes: panes.clone(), input: input.clone() };
        let asks = Asks::new(vec![Arc::new(of_panes), Arc::new(questions.clone())]);
        let devices = Devices::new(store.devices);
        let device = devices.by_token(&devices.issue_token("Phone").await.unwrap()).await.unwrap().unwrap();
        Self { panes, input, held, notices, questions, asks, device }
    }

    async fn card_that_is(&self, state: PaneState) -> Card {
        eventually("a card", async || self.panes.cards().await.into_iter().find(|card| card.state == state)).await
    }

    async fn open_asks(&self, count: usize) -> Vec<Ask> {
        eventually("the asks", async || Some(self.asks.list().await).filter(|asks| asks.len() == count)).await
    }

    fn ask(&self, prompt: &str) -> tokio::task::JoinHandle<String> {
        let questions = self.questions.clone();
        let question = Question::new(prompt.to_owned(), vec!["Yes".to_owned(), "No".to_owned()]);
        tokio::spawn(async move { questions.ask(question).await.unwrap() })
    }
}

#[tokio::test]
async fn asks_of_panes_and_scripts_are_one_list_and_each_takes_one_answer() {
    let tmux = PrivateTmux::new();
    tmux.session("asking", "read -p 'Proceed? [y/N] ' reply; echo \"$reply\" > reply; sleep 600");
    let inbox = Fixture::watching(&tmux).await;
    inbox.open_asks(1).await;
    let script = inbox.ask("Deploy?");
    let asks = inbox.open_asks(2).await;
    assert_eq!([asks[0].pane.is_some(), asks[1].pane.is_some()], [true, false]);

    for ask in asks {
        inbox.asks.answer(&inbox.device, ask.id.clone(), Answer::Options(vec![0])).await.unwrap();
        let again = inbox.asks.answer(&inbox.device, ask.id, Answer::Options(vec![0])).await;
        assert_eq!(again.unwrap_err().code, ProblemCode::Stale);
    }
    assert_eq!(tmux.file("reply", 2).await, "y\n");
    assert_eq!(script.await.unwrap(), "Yes");
    assert_eq!(inbox.input.audit(None).await.unwrap()[0].what, "Deploy? → Yes");
}

#[tokio::test]
async fn a_question_takes_only_an_answer_that_fits_and_goes_with_its_asker() {
    let tmux = PrivateTmux::new();
    let inbox = Fixture::watching(&tmux).await;
    let script = inbox.ask("Deploy?");
    let ask = inbox.open_asks(1).await.remove(0);
    for answer in [Answer::Options(vec![2]), Answer::Options(vec![0, 1]), Answer::Text("Yes".into())] {
        let refusal = inbox.asks.answer(&inbox.device, ask.id.clone(), answer).await.unwrap_err();
        assert_eq!(refusal.code, ProblemCode::BadRequest);
    }

    script.abort();
    inbox.open_asks(0).await;
}

#[tokio::test]
async fn a_repeated_message_is_typed_once_and_its_secret_is_not_logged() {
    let tmux = PrivateTmux::new();
    tmux.shell("shell").await;
    let inbox = Fixture::watching(&tmux).await;
    let pane = inbox.card_that_is(PaneState::Idle).await.id;
    let send = |text: &str, client_id: &str| {
        let client_id = Some(client_id.to_owned());
        let send = SendText { pane: pane.clone(), text: text.into(), submit: true, client_id, ..SendText::default() };
        inbox.input.send_text(&inbox.device, send)
    };

    let line = "DB_PASSWORD=hunter2 echo once >> log";
    let (first, repeat) = tokio::join!(send(line, "1"), send(line, "1"));
    assert_eq!(first.unwrap(), repeat.unwrap());
    send("echo end >> log", "2").await.unwrap();

    assert_eq!(tmux.file("log", 9).await, "once\nend\n");
    let audit = inbox.input.audit(None).await.unwrap();
    assert_eq!(audit.len(), 2);
    assert!(!audit[1].what.contains("hunter2"), "{audit:?}");
}

#[tokio::test]
async fn a_held_message_can_be_cancelled_and_one_whose_pane_closes_comes_back_as_a_notice() {
    let tmux = PrivateTmux::new();
    tmux.shell("other").await;
    let busy = tmux.shell("busy").await;
    tmux.type_line(&busy, "sleep 600");
    let inbox = Fixture::watching(&tmux).await;
    let pane = inbox.card_that_is(PaneState::Running).await.id;
    for text in ["first", "second"] {
        let send = SendText { pane: pane.clone(), text: text.into(), submit: true, hold: true, ..SendText::default() };
        assert_eq!(inbox.input.send_text(&inbox.device, send).await.unwrap().delivery, Delivery::Held);
    }

    inbox.input.cancel_held(inbox.held.list()[0].id).await.unwrap();
    tmux.run(&["kill-pane", "-t", &busy]);
    let notice = eventually("a notice", async || inbox.notices.list().pop()).await;
    assert!(notice.text.ends_with("It was: second"), "{notice:?}");
    assert_eq!(inbox.held.list(), []);

    inbox.notices.dismiss(notice.id).await.unwrap();
    assert_eq!(inbox.notices.list(), []);
}
