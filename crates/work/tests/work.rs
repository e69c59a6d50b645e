//! Work in a private tmux and a real repository, without a server.

#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

use std::sync::Arc;

use perch_api::{LaunchApi, NewPane, PanesApi, Worktree};
use perch_config::{Config, Configs, Places};
use perch_inbox::{Asks, AuditLog, HeldMessages, Interrupted, Notices, PaneInput};
use perch_panes::{Panes, Tmux};
use perch_protocol::{Device, DeviceId, DeviceKind, ProblemCode, Timestamp};
use perch_store::{IndexStore, Store};
use perch_testkit::{PrivateTmux, Repository, eventually};
use perch_work::{AgentPanes, Earlier, Index, Jobs, Launcher, PaneControl, Recipes, Repositories, SetUp};

struct Fixture {
    launcher: Launcher,
    control: PaneControl,
    for_agents: AgentPanes,
    device: Device,
}

impl Fixture {
    async fn watching(tmux: &PrivateTmux, config: &str) -> Self {
        let places = Places::under(tmux.folder());
        std::fs::write(places.config_file(), config).unwrap();
        let configs = Configs::new(Config::load(&places).unwrap());
        let store = Store::open(tmux.folder()).await.unwrap();
        let server = Tmux::local(Some(tmux.socket()));
        let panes = Panes::start(server, store.panes.clone(), Default::default(), &places, &configs.current()).await;
        let panes = Arc::new(panes.unwrap());
        let audit = AuditLog::new(store.audit.clone());
        let notices = Notices::load(store.notices.clone()).await.unwrap();
        let held = HeldMessages::resume(&store, panes.clone(), audit.clone(), notices.clone()).await.unwrap();
        let input = PaneInput::new(panes.clone(), audit.clone(), held);
        let repositories = Repositories { panes: panes.clone(), chats: store.chats.clone(), notices };
        let interrupted = Interrupted::load(store.running.clone(), panes.clone()).await.unwrap();
        let index = Index::new(panes.clone(), IndexStore::open(tmux.folder()).unwrap());
        let now = Timestamp::now();
        Self {
            control: PaneControl {
                panes: panes.clone(),
                input: input.clone(),
                repositories,
                interrupted: interrupted.clone(),
                configs: configs.clone(),
            },
            for_agents: AgentPanes {
                panes: panes.clone(),
                store: store.panes,
                input: input.clone(),
                asks: Asks::new(Vec::new()),
            },
            launcher: Launcher {
                earlier: Earlier::new(panes.clone(), index, interrupted),
                set_up: SetUp::new(
                    Recipes { facts: store.facts.clone(), configs: configs.clone() },
                    Jobs { panes: panes.clone(), configs: configs.clone() },
                    store.facts,
                ),
                panes,
                input,
                audit,
                folders: store.folders,
                chats: store.chats,
                configs,
            },
            device: Device {
                id: DeviceId::default(),
                name: "Phone".into(),
                kind: DeviceKind::Token,
                paired_at: now,
                seen_at: now,
            },
        }
    }
}

#[tokio::test]
async fn a_pane_starts_in_a_worktree_which_goes_with_it_only_when_nothing_would_be_lost() {
    let tmux = PrivateTmux::new();
    tmux.shell("first").await;
    let repository = Repository::with("echo a > a");
    let work = Fixture::watching(&tmux, "").await;
    let cwd = repository.path().display().to_string();
    let new = NewPane {
        cwd,
        launcher: "shell".into(),
        worktree: Some(Worktree::NewBranch(" fix ".into())),
        ..NewPane::default()
    };
    let pane = work.launcher.create(&work.device, new).await.unwrap();
    let in_worktree = async || work.control.list().await.into_iter().find(|card| card.cwd.ends_with("/fix"));
    let worktree = std::path::PathBuf::from(eventually("the worktree", in_worktree).await.cwd);

    std::fs::write(worktree.join("new"), "unsaved").unwrap();
    let refusal = work.control.close_with_worktree(&work.device, &pane).await.unwrap_err();
    assert_eq!(refusal.code, ProblemCode::Conflict);
    assert_eq!(work.control.list().await.len(), 2);

    std::fs::remove_file(worktree.join("new")).unwrap();
    work.control.close_with_worktree(&work.device, &pane).await.unwrap();
    assert!(!worktree.exists());
}

#[tokio::test]
async fn an_agent_finds_a_pane_by_any_name_and_sees_neither_secrets_nor_excluded_panes() {
    let tmux = PrivateTmux::new();
    let open = tmux.session("open", "echo DB_PASSWORD=hunter2; sleep 600");
    tmux.session("private", "echo diary; sleep 600");
    tmux.shows(&open, "hunter2").await;
    let work = Fixture::watching(&tmux, "[panes]\nexclude = [\"private\"]\n").await;
    eventually("both cards", async || (work.control.list().await.len() == 2).then_some(())).await;

    let [card] = &work.for_agents.list().await[..] else { panic!("exactly one pane is open to agents") };
    for name in card.names() {
        assert_eq!(work.for_agents.read(&name, false).await.unwrap(), "DB_PASSWORD=[redacted]");
    }
    assert_eq!(work.for_agents.find("private").await.unwrap_err().code, ProblemCode::BadRequest);
}
