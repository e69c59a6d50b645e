//! Puts a chat's questions to the user, and acts on the verdicts of the permission policy.

use std::sync::Arc;

use perch_agent::{Agent, ChatContext};
use perch_permit::{Action, Grant, Policy, Verdict, git_hooks_and_includes};
use perch_protocol::{
    AgentAsk, Answer, Ask, AskId, AskKind, AskOption, ChatHeader, Effect, EventBody, Problem, ProblemCode, Timestamp,
    excerpt, limits,
};
use perch_tasks::blocking;
use serde_json::json;
use tokio::sync::Mutex;

use crate::Server;
use crate::contexts::{Contexts, root_of};
use crate::temporary::temporary_folder_of;

/// This is the key, in a chat's state, of what the user has allowed for the rest of that chat.
pub(crate) const GRANTS: &str = "grants";
/// The model is told of a denial in words that start with these.
pub(crate) const DENIED: &str = "The user denied this";

#[derive(Clone)]
pub(crate) struct Approvals {
    contexts: Contexts,
    agent: Agent,
    server: Option<Server>,
    /// Two children must not overwrite each other's grants.
    granting: Arc<Mutex<()>>,
}

impl Approvals {
    pub fn new(contexts: Contexts, agent: Agent, server: Option<Server>) -> Self {
        Self { contexts, agent, server, granting: Arc::default() }
    }

    /// Waits for the answer. Where nobody can give one, it fails at once.
    pub async fn ask(&self, chat: &ChatHeader, mut ask: Ask) -> Result<Answer, Problem> {
        let Some(server) = &self.server else {
            return Err(nobody_to_ask(&excerpt(&ask.prompt, 200), "Go on in the web app."));
        };
        if json!(ask).to_string().len() > limits::STATE_BYTES {
            let too_long = "This is too long to show for approval: the limit is 1 MiB. Do it in parts.";
            return Err(ProblemCode::TooLarge.because(too_long));
        }
        let content = ask.agent.take().unwrap_or_default();
        ask.agent = Some(Box::new(self.signed(chat, *content).await));
        server.people.ask(ask).await
    }

    /// Adds who asks. The ask of a child is shown in its parent's chat.
    async fn signed(&self, chat: &ChatHeader, content: AgentAsk) -> AgentAsk {
        let root = self.contexts.chats.get(root_of(chat)).await.ok().map(|root| root.summary);
        let title = root.as_ref().map(|root| root.title.as_str()).filter(|title| !title.is_empty()).unwrap_or("Perch");
        let child = chat.parent.is_some().then(|| chat.agent.clone());
        let name = match &child {
            Some(child) => format!("{child} · {title}"),
            None => title.to_owned(),
        };
        let child_session = chat.parent.is_some().then(|| chat.id.clone());
        AgentAsk { session: root.map(|root| root.id), name, child, child_session, ..content }
    }

    pub async fn policy(&self, context: &ChatContext) -> Result<Policy, Problem> {
        let chat = &context.chat.header;
        let mode = self.contexts.mode(context).await?;
        let temporary = temporary_folder_of(root_of(chat))?;
        Ok(Policy::new(&context.config, mode, chat.cwd.as_ref(), &temporary, self.grants(chat).await?))
    }

    /// Succeeds if the policy or else the user allows the action. `subject` is the exact command or diff.
    pub async fn permit(
        &self,
        context: &ChatContext,
        action: Action<'_>,
        prompt: String,
        subject: Option<String>,
    ) -> Result<(), Problem> {
        let grant = match self.judge(context, action).await? {
            Verdict::Allow => return Ok(()),
            Verdict::Refuse(reason) => return Err(ProblemCode::Forbidden.because(reason)),
            Verdict::Ask(grant) => grant,
        };
        // What could be granted for a chat could also be allowed beforehand.
        if grant.is_some() && self.server.is_none() {
            let remedy = "Give --mode, add an `allow` rule under [permissions], or go on in the web app.";
            return Err(nobody_to_ask(&prompt, remedy));
        }

        self.ask_to_allow(&context.chat.header, prompt, subject, grant).await
    }

    /// Succeeds only if the user allows it now.
    pub async fn insist(&self, chat: &ChatHeader, prompt: String, subject: String) -> Result<(), Problem> {
        self.ask_to_allow(chat, prompt, Some(subject), None).await
    }

    async fn ask_to_allow(
        &self,
        chat: &ChatHeader,
        prompt: String,
        subject: Option<String>,
        grant: Option<Grant>,
    ) -> Result<(), Problem> {
        let mut options = vec![option("Allow", Effect::Once)];
        if let Some(grant) = &grant {
            options
                .push(AskOption { note: Some(grant.scope.clone()), ..option("Allow in this chat", Effect::Standing) });
        }
        options.push(option("Deny", Effect::Refuse));
        let agent = Some(Box::new(AgentAsk { takes_reason: true, ..AgentAsk::default() }));
        let ask = Ask { subject, options: options.clone(), agent, ..new_ask(AskKind::Approval, prompt) };
        let answer = self.ask(chat, ask).await?;
        if let Answer::Refusal { reason, .. } = answer {
            return Err(ProblemCode::Forbidden.because(format!("{DENIED}, and said: {reason}")));
        }
        match (chosen(&answer).map(|index| options[index].effect), grant) {
            (Some(Effect::Once), _) => Ok(()),
            (Some(Effect::Standing), Some(grant)) => self.add_grant(chat, grant.key).await,
            _ => Err(ProblemCode::Forbidden.because(format!("{DENIED}."))),
        }
    }

    async fn judge(&self, context: &ChatContext, action: Action<'_>) -> Result<Verdict, Problem> {
        let (Action::Edit(path) | Action::Open(path)) = action else {
            return Ok(self.policy(context).await?.judge(action));
        };
        // Only git can tell where a repository keeps its hooks, so it is asked before anything is written.
        let folders = [path.to_owned(), context.chat.header.cwd.clone().into()];
        let git_files =
            blocking(move || folders.iter().flat_map(|folder| git_hooks_and_includes(folder)).collect()).await;
        Ok(self.policy(context).await?.with_git_files(git_files).judge(action))
    }

    async fn grants(&self, chat: &ChatHeader) -> Result<Vec<String>, Problem> {
        let stored = self.contexts.chats.state(root_of(chat), GRANTS).await?;
        Ok(serde_json::from_value(stored).unwrap_or_default())
    }

    async fn add_grant(&self, chat: &ChatHeader, key: String) -> Result<(), Problem> {
        let _turn = self.granting.lock().await;
        let mut grants = self.grants(chat).await?;
        grants.push(key);
        self.agent.record(root_of(chat), &[EventBody::State { key: GRANTS.to_owned(), value: json!(grants) }]).await?;
        Ok(())
    }
}

/// Makes an ask that has an id of its own, and no way to answer it yet.
pub(crate) fn new_ask(kind: AskKind, prompt: String) -> Ask {
    Ask::new(AskId::new(perch_access::secret::token::<12>()), kind, prompt, Timestamp::now())
}

pub(crate) fn option(label: &str, effect: Effect) -> AskOption {
    AskOption { label: label.to_owned(), effect, ..AskOption::default() }
}

/// Gives the index of the chosen option, or `None` for an answer in words.
pub(crate) fn chosen(answer: &Answer) -> Option<usize> {
    answer.options().first().copied()
}

fn nobody_to_ask(prompt: &str, remedy: &str) -> Problem {
    ProblemCode::NobodyToAsk.because(format!("Nobody can be asked here: {prompt:?} {remedy}"))
}
