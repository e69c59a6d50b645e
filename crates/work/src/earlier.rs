//! Lists and reads the sessions that agents have left on each host.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use perch_api::HistoryApi;
use perch_host::Host;
use perch_inbox::Interrupted;
use perch_panes::Panes;
use perch_protocol::{ConversationPage, EarlierSession, InterruptedAgent, Problem, ProblemCode, excerpt, printable};
use perch_screen::program::{Kind, Program};
use perch_store::MessageId;
use perch_tasks::isolated;
use perch_transcripts::{Archive, Conversation, PastSession};
use tokio::time::{Instant, timeout};

use crate::Index;

const MOST_LISTED: usize = 100;
const TITLE_CHARS: usize = 120;
const QUERY_BYTES: usize = 1000;
/// While somebody types a search, the index is not brought up to date for each letter.
const INDEX_IS_FRESH: Duration = Duration::from_secs(10);
const WAIT_FOR_INDEX: Duration = Duration::from_secs(1);
/// An agent that has been told to resume a session takes up to this long to show that it has it open.
const STARTING: Duration = Duration::from_secs(15);

/// One host's listing waits for no other's.
type SharedArchive = Arc<tokio::sync::Mutex<Archive>>;

#[derive(Clone)]
pub struct Earlier {
    panes: Arc<Panes>,
    index: Index,
    interrupted: Interrupted,
    /// These are the ids of the sessions that were resumed of late, with when.
    resumed: Arc<Mutex<HashMap<String, Instant>>>,
    /// The key is a host's name.
    archives: Arc<Mutex<HashMap<Option<String>, SharedArchive>>>,
}

/// A session, with the name of its host.
pub(crate) struct Found {
    pub host: Option<String>,
    pub session: PastSession,
}

impl Earlier {
    pub fn new(panes: Arc<Panes>, index: Index, interrupted: Interrupted) -> Self {
        Self { panes, index, interrupted, resumed: Arc::default(), archives: Arc::default() }
    }

    /// Two agents that write to one session would spoil it, so one that is live is refused.
    pub(crate) async fn find_to_resume(&self, id: &str) -> Result<Found, Problem> {
        let found = self.find(id).await?;
        let is_in_a_pane = self.keys_in_panes().await.iter().any(|key| key == found.session.key());
        if found.session.is_open || is_in_a_pane || !self.claim(id) {
            return Err(ProblemCode::Conflict.because("An agent has this session open. Use that one, or end it first."));
        }
        Ok(found)
    }

    /// Ends what [`Self::find_to_resume`] has begun.
    pub(crate) async fn end_resuming(&self, id: &str, has_started: bool) -> Result<(), Problem> {
        if has_started {
            self.interrupted.forget(id).await?;
        } else {
            self.resumed.lock().remove(id);
        }
        Ok(())
    }

    /// Of two taps, only the first gets the session.
    fn claim(&self, id: &str) -> bool {
        let mut resumed = self.resumed.lock();
        resumed.retain(|_, at| at.elapsed() < STARTING);
        !resumed.contains_key(id) && resumed.insert(id.to_owned(), Instant::now()).is_none()
    }

    /// Gives the sessions in whose messages the words were said, as far as the index has got.
    async fn hits(&self, host_name: Option<&str>, query: &str) -> Result<HashMap<String, MessageId>, Problem> {
        if query.trim().is_empty() {
            return Ok(HashMap::new());
        }
        let _ = timeout(WAIT_FOR_INDEX, self.index.reading(host_name, INDEX_IS_FRESH)).await;
        Ok(self.index.store.find(host_name, query).await?)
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
        let hits = self.hits(host_name, query).await?;
        let is_hit = |key: &str| hits.contains_key(key);
        let sessions = self.archive(host_name).lock().await.search(host.clone(), query, is_hit, MOST_LISTED).await?;
        let in_panes = self.keys_in_panes().await;
        let describe = |session: PastSession, found: Option<String>| {
            let program = Program { kind: Kind::Agent, name: session.vendor.program().to_owned() };
            EarlierSession {
                id: EarlierSession::id_of(host_name, session.key()),
                tool: program.tool().to_owned(),
                tool_name: program.display_name(),
                tool_mark: program.mark(),
                title: excerpt(&session.first_prompt, TITLE_CHARS),
                folder: printable(&host.machine().shorten(&session.cwd)),
                at: session.changed_at,
                live: session.is_open || in_panes.iter().any(|key| key == session.key()),
                cwd: session.cwd,
                excerpt: found,
            }
        };
        let mut described = Vec::new();
        for session in sessions {
            let found = match hits.get(session.key()) {
                Some(message) => self.index.store.excerpt(*message, query).await?,
                None => None,
            };
            described.push(describe(session, found));
        }
        Ok(described)
    }

    async fn conversation(&self, id: &str, before: Option<u64>) -> Result<ConversationPage, Problem> {
        let found = self.find(id).await?;
        let host = self.panes.host(found.host.as_deref()).await?;
        let conversation = Archive::conversation(host.clone(), &found.session).await?;
        page_of(&conversation, before, host).await
    }

    fn interrupted(&self) -> Vec<InterruptedAgent> {
        self.interrupted.list()
    }

    async fn dismiss(&self, id: &str) -> Result<(), Problem> {
        Ok(self.interrupted.forget(id).await?)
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
