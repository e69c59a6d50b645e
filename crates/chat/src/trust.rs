//! Asks the user whether to trust a project's own config and code.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use perch_config::{Configs, Project, Trust};
use perch_protocol::{Ask, AskKind, ChatHeader, Effect, Problem};

use crate::announcer::Announcer;
use crate::approvals::{Approvals, chosen, new_ask, option};

#[derive(Clone)]
pub(crate) struct TrustOffers {
    approvals: Approvals,
    configs: Configs,
    announcer: Announcer,
    /// These are the digests of the projects that the user has chosen to ignore.
    declined: Arc<Mutex<HashSet<String>>>,
}

impl TrustOffers {
    pub fn new(approvals: Approvals, configs: Configs, announcer: Announcer) -> Self {
        Self { approvals, configs, announcer, declined: Arc::default() }
    }

    /// Asks about a project that is new or has changed, once for each version of it.
    ///
    /// If that fails, as when nobody can be asked, the project stays untrusted, and what comes next says so.
    pub async fn offer(&self, chat: &ChatHeader) {
        if let Err(problem) = self.ask_if_undecided(chat).await {
            tracing::debug!("cannot offer to trust a project: {problem}");
        }
    }

    async fn ask_if_undecided(&self, chat: &ChatHeader) -> Result<(), Problem> {
        let root = PathBuf::from(&chat.project);
        let found = self.configs.off_the_runtime(move |places| Project::find(places, &root)).await?;
        let Some(project) = found.filter(|project| self.is_undecided(project)) else { return Ok(()) };

        let answer = self.approvals.ask(chat, ask_about(&project)).await?;
        if chosen(&answer) == Some(0) {
            project.trust(self.configs.places())?;
        } else {
            project.distrust(self.configs.places())?;
            self.declined.lock().insert(project.digest);
        }
        self.announcer.any_change();
        Ok(())
    }

    fn is_undecided(&self, project: &Project) -> bool {
        project.trust == Trust::Changed
            || project.trust == Trust::Unknown && !self.declined.lock().contains(&project.digest)
    }
}

fn ask_about(project: &Project) -> Ask {
    let news = if project.trust == Trust::Changed { " It has changed since you trusted it." } else { "" };
    let folder = project.folder();
    let prompt = format!("Trust {}?{news} It can run code as you, and send your keys elsewhere.", folder.display());
    // A standing effect keeps the option off notifications, and this wants a look at the files.
    let options = vec![option("Trust", Effect::Standing), option("Ignore it", Effect::Refuse)];
    Ask { subject: Some(project.listing()), options, ..new_ask(AskKind::Approval, prompt) }
}
