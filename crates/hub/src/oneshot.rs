//! One turn without a server, for `perch -p`. The chat is stored like any other.

use perch_agent::Agent;
use perch_config::{Config, Places};
use perch_protocol::{EventBody, Outcome, Problem, ProblemCode};

use crate::chats::{check_message, working_directory};

pub enum Printed<'a> {
    /// The next part of the reply.
    Reply(&'a str),
    Warning(&'a str),
}

/// Stops the turn, and keeps what it has, once `interrupt` ends.
pub async fn run_one_turn(
    places: Places,
    prompt: &str,
    interrupt: impl Future<Output = ()>,
    mut print: impl FnMut(Printed),
) -> Result<Outcome, Problem> {
    check_message(prompt)?;
    Config::load(&places)
        .and_then(|config| config.chat_models(None))
        .map_err(|error| ProblemCode::BadRequest.because(error))?;
    let store = crate::open_store(&places).await.map_err(|error| ProblemCode::Internal.because(error))?;
    let agent = Agent::new(store.clone(), places, perch_llm::Client::default());
    let session = agent.create(&working_directory(None)?, None).await?;
    let mut subscription = agent.subscribe(&session);
    agent.send(&session, "print", prompt).await?;

    let mut interrupt = std::pin::pin!(futures::FutureExt::fuse(interrupt));
    let (mut cursor, mut printed) = (0, 0);
    loop {
        tokio::select! {
            _ = subscription.live.changed() => {}
            () = &mut interrupt => agent.stop(&session),
        }
        let live = subscription.live.borrow_and_update().clone();
        if let Some(trouble) = live.trouble {
            return Err(ProblemCode::Internal.because(trouble));
        }
        let events = if live.after > cursor { store.events(&session, cursor, u32::MAX).await? } else { Vec::new() };
        for event in events {
            cursor = event.seq;
            match event.body {
                EventBody::Assistant { text, .. } => print(Printed::Reply(text.get(printed..).unwrap_or_default())),
                EventBody::Warning { text } => print(Printed::Warning(&text)),
                EventBody::TurnEnded { outcome, .. } => return Ok(outcome),
                EventBody::Queued { .. } | EventBody::User { .. } => {}
            }
        }
        if let Some(more) = live.reply.get(printed..) {
            print(Printed::Reply(more));
            printed = live.reply.len();
        }
    }
}
