//! One turn: ask the chat's model, or its fallbacks, and stream what it says.

use perch_config::{Config, Model};
use perch_llm::{Answer, Delta, LlmError, Request, Stop};
use perch_protocol::{EntryId, EventBody, Outcome};
use tokio_util::sync::CancellationToken;

use crate::runner::record;
use crate::{AgentError, Chat, Shared, prompt};

/// Returns the events that end the turn.
pub(crate) async fn run(
    shared: &Shared,
    chat: &Chat,
    entry: EntryId,
    stop: &CancellationToken,
) -> Result<Vec<EventBody>, AgentError> {
    let ended = |outcome| EventBody::TurnEnded { entry: entry.clone(), outcome };
    let session = shared.store.session(&chat.id).await?;
    // Read for each turn, so that adding a model needs no restart.
    let settings = Config::load(&shared.places)
        .and_then(|config| Ok((config.chat_models(session.model.as_deref())?, config.defaults.reasoning)));
    let (models, reasoning) = match settings {
        Ok(settings) => settings,
        Err(error) => return Ok(vec![ended(Outcome::Failed { reason: error.to_string() })]),
    };
    let request = Request { reasoning, ..prompt::build(&shared.store.events(&chat.id, 0, u32::MAX).await?) };

    let mut failures = Vec::new();
    for model in &models {
        if !failures.is_empty() {
            let text = format!("Model fallback. {} Trying {}.", failures.join(" "), model.name);
            record(shared, chat, &[EventBody::Warning { text }]).await?;
        }
        let mut answer = Answer::default();
        let outcome = match stop.run_until_cancelled(stream(shared, chat, model, &request, &mut answer)).await {
            Some(Ok(())) => Outcome::Done,
            Some(Err(error)) if answer.is_empty() => {
                failures.push(format!("{} failed: {}.", model.name, error.to_string().trim_end_matches(['.', '?'])));
                continue;
            }
            Some(Err(error)) => Outcome::Failed { reason: error.to_string() },
            None if shared.shutdown.is_cancelled() => Outcome::Interrupted,
            None => Outcome::Stopped,
        };
        let mut events = answer_events(answer, model);
        events.push(ended(outcome));
        return Ok(events);
    }
    Ok(vec![ended(Outcome::Failed { reason: failures.join(" ") })])
}

async fn stream(
    shared: &Shared,
    chat: &Chat,
    model: &Model,
    request: &Request,
    answer: &mut Answer,
) -> Result<(), LlmError> {
    let mut reply = shared.llm.stream(model, request).await?;
    while let Some(delta) = reply.next().await? {
        match &delta {
            Delta::Text(text) => chat.live.send_modify(|live| live.reply += text),
            Delta::Thinking(text) => chat.live.send_modify(|live| live.thinking += text),
            Delta::Usage(_) | Delta::Stop(_) => {}
        }
        answer.add(delta);
    }
    Ok(())
}

fn answer_events(answer: Answer, model: &Model) -> Vec<EventBody> {
    let warning = match &answer.stop {
        Some(Stop::Length) => Some("The reply ends here because the model reached its length limit.".to_owned()),
        Some(Stop::Other(reason)) => Some(format!("The provider ended the reply: {reason}.")),
        Some(Stop::Finished) if answer.text.is_empty() => Some("The model's reply was empty.".to_owned()),
        Some(Stop::Finished) | None => None,
    };
    let reply = (!answer.is_empty()).then(|| EventBody::Assistant {
        text: answer.text,
        thinking: answer.thinking,
        model: model.name.clone(),
        usage: answer.usage,
    });
    reply.into_iter().chain(warning.map(|text| EventBody::Warning { text })).collect()
}
