//! Puts a chat's questions in the inbox, and acts on the policy's verdicts.

use perch_agent::Setting;
use perch_config::{Project, Trust};
use perch_permit::{Action, Policy, Verdict, git_hooks_and_includes};
use perch_protocol::{
    AgentAsk, Answer, Ask, AskKind, AskOption, ChatHeader, Effect, EventBody, PermissionMode, Problem, ProblemCode,
    excerpt, limits,
};
use serde_json::json;

use super::files::temporary_folder_of;
use super::{Chats, root_of};
use crate::inbox::question;

/// How a refusal for want of anybody to ask begins.
pub(super) const NOBODY: &str = "Nobody can be asked here:";
pub(super) const GRANTS: &str = "grants";

pub(super) fn option(label: &str, effect: Effect) -> AskOption {
    AskOption { label: label.to_owned(), effect, ..AskOption::default() }
}

impl Chats {
    /// Waits for the answer. Where nobody can give one, it fails at once.
    pub(super) async fn ask(&self, chat: &ChatHeader, mut ask: Ask) -> Result<Answer, Problem> {
        let nobody = || {
            ProblemCode::Forbidden.because(format!("{NOBODY} {:?} Go on in the web app.", excerpt(&ask.prompt, 200)))
        };
        let hub = self.hub().ok_or_else(nobody)?;
        if json!(ask).to_string().len() > limits::STATE_BYTES {
            return Err(ProblemCode::TooLarge
                .because("This is too long to show for approval: the limit is 1 MiB. Do it in parts."));
        }
        let root = self.0.store.chat(root_of(chat)).await.ok().map(|root| root.summary);
        let title = root.as_ref().map(|root| root.title.as_str()).filter(|title| !title.is_empty()).unwrap_or("Perch");
        let name = if chat.parent.is_some() { format!("{} · {title}", chat.agent) } else { title.to_owned() };
        let about = ask.agent.take().unwrap_or_default();
        ask.agent = Some(Box::new(AgentAsk {
            session: root.map(|root| root.id),
            name,
            child: chat.parent.as_ref().map(|_| chat.agent.clone()),
            ..*about
        }));
        hub.put(ask).await
    }

    /// Read anew each time, so that a change holds from the next call on.
    pub(super) async fn mode(&self, setting: &Setting) -> Result<PermissionMode, Problem> {
        let root = root_of(&setting.chat.header);
        let chosen = if root.as_str().is_empty() { None } else { self.0.store.chat(root).await?.summary.mode };
        Ok(chosen.unwrap_or(setting.config.permissions.mode))
    }

    pub(super) async fn policy(&self, setting: &Setting) -> Result<Policy, Problem> {
        let chat = &setting.chat.header;
        let (mode, temporary) = (self.mode(setting).await?, temporary_folder_of(root_of(chat))?);
        Ok(Policy::new(&setting.config, mode, chat.cwd.as_ref(), &temporary, self.grants(chat).await?))
    }

    /// Only git can tell where a repository keeps its hooks, so it is asked for an edit.
    async fn judge(&self, setting: &Setting, action: Action<'_>) -> Result<Verdict, Problem> {
        let (Action::Edit(path) | Action::Open(path)) = action else {
            return Ok(self.policy(setting).await?.judge(action));
        };
        let folders = [path.to_owned(), setting.chat.header.cwd.clone().into()];
        let search = move || folders.iter().flat_map(|folder| git_hooks_and_includes(folder)).collect();
        let git_files =
            tokio::task::spawn_blocking(search).await.map_err(|error| ProblemCode::Internal.because(error))?;
        Ok(self.policy(setting).await?.with_git_files(git_files).judge(action))
    }

    /// `subject` is the exact command or diff.
    pub(super) async fn permit(
        &self,
        setting: &Setting,
        action: Action<'_>,
        prompt: String,
        subject: Option<String>,
    ) -> Result<(), Problem> {
        let grant = match self.judge(setting, action).await? {
            Verdict::Allow => return Ok(()),
            Verdict::Refuse(reason) => return Err(ProblemCode::Forbidden.because(reason)),
            Verdict::Ask(grant) => grant,
        };
        if grant.is_some() && self.hub().is_none() {
            let remedy = "Give --mode, add an `allow` rule under [permissions], or go on in the web app.";
            return Err(ProblemCode::Forbidden.because(format!("{NOBODY} {prompt:?} {remedy}")));
        }
        let standing = grant.as_ref().map(|grant| AskOption {
            note: Some(grant.scope.clone()),
            ..option("Allow in this chat", Effect::Standing)
        });
        let options: Vec<AskOption> =
            [Some(option("Allow", Effect::Once)), standing, Some(option("Deny", Effect::Refuse))]
                .into_iter()
                .flatten()
                .collect();
        let chat = &setting.chat.header;
        let answer =
            self.ask(chat, Ask { subject, options: options.clone(), ..question(AskKind::Approval, prompt) }).await?;
        match (chosen(&answer).map(|index| options[index].effect), grant) {
            (Some(Effect::Once), _) => Ok(()),
            (Some(Effect::Standing), Some(grant)) => {
                let _turn = self.0.granting.lock().await;
                let value = json!([self.grants(chat).await?, vec![grant.key]].concat());
                self.0.agent.record(root_of(chat), &[EventBody::State { key: GRANTS.to_owned(), value }]).await?;
                Ok(())
            }
            _ => Err(ProblemCode::Forbidden.because("The user denied this.")),
        }
    }

    async fn grants(&self, chat: &ChatHeader) -> Result<Vec<String>, Problem> {
        let stored = self.0.store.state(root_of(chat), GRANTS).await?;
        Ok(serde_json::from_value(stored).unwrap_or_default())
    }

    /// Asks about a project that is new or has changed, once for each version of it.
    pub(super) async fn offer_trust(&self, chat: &ChatHeader) -> Result<(), Problem> {
        let is_open = |project: &Project| {
            project.trust == Trust::Changed
                || project.trust == Trust::Unknown && !self.0.declined.lock().contains(&project.digest)
        };
        let Some(project) = Project::find(&self.0.places, chat.project.as_ref())?.filter(is_open) else {
            return Ok(());
        };
        let news = if project.trust == Trust::Changed { " It has changed since you trusted it." } else { "" };
        let prompt = format!(
            "Trust {}?{news} It can run code as you, and send your keys elsewhere.",
            project.folder().display()
        );
        // A standing effect keeps it off the notification: this wants a look at the files.
        let options = vec![option("Trust", Effect::Standing), option("Ignore it", Effect::Refuse)];
        let answer = self
            .ask(chat, Ask { subject: Some(project.listing()), options, ..question(AskKind::Approval, prompt) })
            .await?;
        if chosen(&answer) == Some(0) {
            project.trust(&self.0.places)?;
        } else {
            project.distrust(&self.0.places)?;
            self.0.declined.lock().insert(project.digest);
        }
        self.announce_any_change();
        Ok(())
    }
}

/// The inbox has checked that it is one of the ask's options.
pub(super) fn chosen(answer: &Answer) -> Option<usize> {
    if let Answer::Options(indexes) = answer { indexes.first().copied() } else { None }
}
