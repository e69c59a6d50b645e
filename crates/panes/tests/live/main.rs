//! The watcher and the typist against a real tmux server.
#![expect(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

mod answering;
mod reading;
mod typing;
mod watching;

use perch_config::{Config, Places};
use perch_panes::{Action, Board, Message, PaneError, Panes, Tmux};
use perch_protocol::{Ask, Card, Delivery};
use perch_store::Store;
use perch_testkit::{PrivateTmux, soon};
use tempfile::TempDir;

struct Watch {
    // This stands before `tmux`, so that it stops first.
    panes: Panes,
    store: Store,
    tmux: PrivateTmux,
    home: TempDir,
}

impl Watch {
    async fn start(tmux: PrivateTmux, config: &str) -> Self {
        let home = tempfile::tempdir().unwrap();
        std::fs::write(home.path().join("config.toml"), config).unwrap();
        Self::start_in(tmux, home).await
    }

    async fn start_in(tmux: PrivateTmux, home: TempDir) -> Self {
        let places = Places::under(home.path());
        let store = Store::open(home.path()).await.unwrap();
        let server = Tmux::local(Some(tmux.socket()));
        let panes =
            Panes::start(server, store.panes.clone(), Default::default(), &places, &Config::load(&places).unwrap())
                .await
                .unwrap();
        Self { panes, store, tmux, home }
    }

    async fn new() -> Self {
        Self::start(PrivateTmux::new(), "").await
    }

    async fn restart(self) -> Self {
        drop(self.panes);
        Self::start_in(self.tmux, self.home).await
    }

    async fn board(&self, what: &str, test: impl Fn(&Board) -> bool) -> Board {
        soon(what, self.panes.board().wait_for(test)).await.unwrap().clone()
    }

    async fn card(&self, pane: &str, test: impl Fn(&Card) -> bool) -> Card {
        let find = |board: &Board| {
            board.cards.values().find(|card| card.tmux_pane == pane && test(card)).map(|card| (**card).clone())
        };
        let mut board = self.panes.board();
        let waited =
            tokio::time::timeout(std::time::Duration::from_secs(30), board.wait_for(|board| find(board).is_some()))
                .await;
        let found = waited.ok().and_then(|board| find(&board.unwrap()));
        found.unwrap_or_else(|| {
            panic!("no such card for {pane}: {:#?}\n{}", self.panes.board().borrow().cards, self.tmux.screen(pane))
        })
    }

    async fn ask(&self, pane: &str, prompt: &str) -> Ask {
        self.card(pane, |card| card.ask.as_ref().is_some_and(|ask| ask.prompt.contains(prompt))).await.ask.unwrap()
    }

    async fn act(&self, pane: &str, action: Action) -> Result<Delivery, PaneError> {
        self.panes.act(&self.card(pane, |_| true).await.id, action).await
    }

    async fn send(&self, pane: &str, text: &str, submit: bool) -> Result<Delivery, PaneError> {
        self.act(pane, Action::Send(Message { text: text.into(), submit, ..Message::default() })).await
    }

    /// A pane that writes every byte it receives to the file `name`.
    async fn recorder(&self, name: &str) -> String {
        let pane = self.tmux.session(name, &format!("stty raw -echo; echo ready; exec cat > {name}"));
        self.tmux.shows(&pane, "ready").await;
        pane
    }

    /// All that a recorder has received, proven complete by a mark that is typed after it.
    async fn recorded(&self, pane: &str, name: &str) -> String {
        self.tmux.run(&["set-buffer", "-b", "mark", "§", ";", "paste-buffer", "-d", "-b", "mark", "-t", pane]);
        let read = async || Some(self.tmux.file(name, 1).await.strip_suffix('§')?.to_owned());
        perch_testkit::eventually("the mark", read).await
    }
}
