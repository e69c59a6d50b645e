//! Requests to show something to the user, or to ask them.

use perch_protocol::{AgentAsk, Answer, Ask, AskKind, AskOption, Effect, EventBody, Part, clip, excerpt, limits};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Reply, Scope, refusal};
use crate::chat::approval::{chosen, option};
use crate::inbox::{check_room_for_notice, question};
use crate::render::parts;

#[derive(Deserialize)]
#[serde(tag = "op", rename_all = "snake_case", deny_unknown_fields)]
pub(super) enum Request {
    Describe {
        title: String,
        summary: Option<String>,
    },
    Progress {
        text: String,
    },
    Show {
        view: Part,
    },
    Say {
        view: Part,
        title: Option<String>,
    },
    Warn {
        text: String,
    },
    Notify {
        text: String,
    },
    Refresh,
    CanAsk,
    Pick {
        prompt: String,
        options: Vec<Item>,
    },
    Input {
        prompt: String,
    },
    Approve {
        prompt: String,
        preview: Option<String>,
        payload: Option<String>,
        yes: Option<String>,
        no: Option<String>,
    },
    Screen {
        title: String,
        view: Part,
    },
}

#[derive(Deserialize)]
pub(super) struct Item {
    label: String,
    note: Option<String>,
}

impl Scope<'_> {
    pub(super) async fn about_people(&self, request: Request) -> Reply {
        let (cancel, about) = (option("Cancel", Effect::Refuse), |about: AgentAsk| Some(Box::new(about)));
        let ask = async |ask: Ask| self.chats.ask(self.header(), ask).await;
        Ok(match request {
            Request::Describe { title, summary } => {
                json!(self.show(|row| (row.title, row.summary) = (title, excerpt(&summary.unwrap_or_default(), 300))))
            }
            Request::Progress { text } => {
                json!(self.caller.activity.as_ref().map(|activity| activity.add_output(&text)))
            }
            Request::Show { view } => {
                let html = parts::html(&view);
                json!(self.show(|row| row.html = if html.len() > limits::STATE_BYTES { String::new() } else { html }))
            }
            Request::Say { view, title } => {
                self.record(EventBody::Note { title: title.unwrap_or_else(|| self.caller.name.clone()), view }).await?
            }
            Request::Warn { text } if self.session().is_ok() => {
                self.record(EventBody::Warning { text: clip(&text, 2000) }).await?
            }
            // A hook on panes fails again with every change.
            Request::Warn { text } if self.chats.0.store.notices().await?.iter().any(|notice| notice.text == text) => {
                Value::Null
            }
            Request::Warn { text } | Request::Notify { text } => match self.chats.hub() {
                Some(hub) => json!(hub.notify(&text).await?),
                None => {
                    check_room_for_notice(self.chats.0.store.notices().await?.len())?;
                    json!(self.chats.0.store.add_notice(&clip(&text, 4000)).await?)
                }
            },
            Request::Refresh => json!(self.chats.0.controls_changed.send_replace(())),
            Request::CanAsk => json!(self.chats.hub().is_some()),
            Request::Pick { options, .. } if options.len() > limits::CHOICES => {
                return Err(refusal("A picker can have at most 1,000 choices."));
            }
            Request::Pick { prompt, options } => {
                let count = options.len();
                let items =
                    options.into_iter().map(|Item { label, note }| AskOption { label, note, ..AskOption::default() });
                let answer =
                    ask(Ask { options: items.chain([cancel]).collect(), ..question(AskKind::Picker, prompt) }).await?;
                json!(chosen(&answer).filter(|index| *index < count).map(|index| index + 1))
            }
            Request::Input { prompt } => {
                json!(typed(ask(Ask { takes_text: true, ..question(AskKind::Question, prompt) }).await?))
            }
            Request::Approve { prompt, preview, payload, yes, no } => {
                let options = vec![
                    option(yes.as_deref().unwrap_or("Approve"), Effect::Once),
                    option(no.as_deref().unwrap_or("Deny"), Effect::Refuse),
                ];
                let agent = about(AgentAsk { payload: payload.clone(), ..AgentAsk::default() });
                let answer = ask(Ask {
                    subject: preview,
                    options,
                    takes_text: payload.is_some(),
                    agent,
                    ..question(AskKind::Approval, prompt)
                })
                .await?;
                let approved = chosen(&answer) != Some(1);
                json!({"approved": approved, "payload": typed(answer).or(payload).filter(|_| approved)})
            }
            Request::Screen { title, view } => {
                let (agent, options) = (
                    about(AgentAsk { html: Some(parts::html(&view)), ..AgentAsk::default() }),
                    vec![option("Close", Effect::Refuse)],
                );
                let answer = ask(Ask { options, takes_text: true, agent, ..question(AskKind::Picker, title) }).await?;
                typed(answer)
                    .and_then(|text| serde_json::from_str(&text).ok())
                    .filter(Value::is_object)
                    .unwrap_or_default()
            }
        })
    }
}

fn typed(answer: Answer) -> Option<String> {
    if let Answer::Text(text) = answer { Some(text) } else { None }
}
