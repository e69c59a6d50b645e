//! Lists and reads the sessions that agents have left on each host.

use std::collections::HashMap;
use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use perch_api::HistoryApi;
use perch_host::Host;
use perch_panes::Panes;
use perch_protocol::{ConversationPage, EarlierSession, Problem, ProblemCode, excerpt, printable};
use perch_screen::program::{Kind, Program};
use perch_tasks::isolated;
use perch_transcripts::{Archive, Conversation, PastSession};

const MOST_LISTED: usize = 100;
const TITLE_CHARS: usize = 120;
const QUERY_BYTES: usize = 1000;

/// One host's listing waits for no other's.
type SharedArchive = Arc<tokio::sync::Mutex<Archive>>;

#[derive(Clone)]
pub struct Earlier {
    panes: Arc<Panes>,
    /// The key is a host's name.
    archives: Arc<Mutex<HashMap<Option<String>, SharedArchive>>>,
}

/// A session, with the name of its host.
pub(crate) struct Found {
    pub host: Option<String>,
    pub session: PastSession,
}

impl Earlier {
    pub fn new(panes: Arc<Panes>) -> Self {
        Self { panes, archives: Arc::default() }
    }

    /// Two agents that write to one session would spoil it, so one that is live is refused.
    pub(crate) async fn find_to_resume(&self, id: &str) -> Result<Found, Problem> {
        let found = self.find(id).await?;
        if found.session.is_open || self.keys_in_panes().await.iter().any(|key| key == found.session.key()) {
            return Err(ProblemCode::Conflict.because("An agent has this session open. Use that one, or end it first."));
        }
        Ok(found)
    }

    async fn find(&self, id: &str) -> Result<Found, Problem> {
        let (host_name, key) = id.split_once(':').map_or((None, id), |(host, key)| (Some(host), key));
        let host = self.panes.host(host_name).await?;
        let session = self.archive(host_name).lock().await.find(host, key).await?;
        let missing = || ProblemCode::NotFound.because("There is no such session. Its agent may have deleted it.");
        Ok(Found { host: host_name.map(str::to_owned), session: session.ok_or_else(missing)? })
    }

    fn archive(&self, host_name: Option<&str>) -> SharedArchive {
        self.archives.lock().entry(host_name.map(str::to_owned)).or_default().clone()
    }

    /// All hosts count, since two names may stand for one machine.
    async fn keys_in_panes(&self) -> Vec<String> {
        let cards = self.panes.cards().await;
        let reports = cards.iter().filter_map(|card| self.panes.report(&card.id).ok().flatten());
        reports.filter_map(|report| report.conversation.key().map(str::to_owned)).collect()
    }
}

#[async_trait]
impl HistoryApi for Earlier {
    async fn list(&self, host_name: Option<&str>, query: &str) -> Result<Vec<EarlierSession>, Problem> {
        if query.len() > QUERY_BYTES {
            return Err(ProblemCode::BadRequest.because(format!("A search may have at most {QUERY_BYTES} bytes.")));
        }
        let host = self.panes.host(host_name).await?;
        let sessions = self.archive(host_name).lock().await.search(host.clone(), query, MOST_LISTED).await?;
        let in_panes = self.keys_in_panes().await;
        let describe = |session: PastSession| {
            let program = Program { kind: Kind::Agent, name: session.vendor.program().to_owned() };
            EarlierSession {
                id: host_name.map_or_else(|| session.key().to_owned(), |host| format!("{host}:{}", session.key())),
                tool: program.tool().to_owned(),
                tool_name: program.display_name(),
                tool_mark: program.mark(),
                title: excerpt(&session.first_prompt, TITLE_CHARS),
                folder: printable(&host.machine().shorten(&session.cwd)),
                at: session.changed_at,
                live: session.is_open || in_panes.iter().any(|key| key == session.key()),
                cwd: session.cwd,
            }
        };
        Ok(sessions.into_iter().map(describe).collect())
    }

    async fn conversation(&self, id: &str, before: Option<u64>) -> Result<ConversationPage, Problem> {
        let found = self.find(id).await?;
        let host = self.panes.host(found.host.as_deref()).await?;
        let conversation = Archive::conversation(host.clone(), &found.session).await?;
        page_of(&conversation, before, host).await
    }
}

/// Gives the rows just before the one numbered `before`, or the latest.
pub(crate) async fn page_of(
    conversation: &Conversation,
    before: Option<u64>,
    host: Arc<dyn Host>,
) -> Result<ConversationPage, Problem> {
    let page = conversation.before(before.unwrap_or(u64::MAX), host).await?;
    let more = page.has_earlier;
    let rows = isolated(move || perch_render::rows::of_shared_events(&page.events)).await?;
    Ok(ConversationPage { rows, more })
}
