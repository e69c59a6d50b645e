//! `perch ask` and `perch notify`.

use std::time::Duration;

use perch_config::Places;
use perch_inbox::Question;

use crate::control::{self, Request};
use crate::error::Error;
use crate::terminal;

const NOTIFY_DEADLINE: Duration = Duration::from_secs(15);

pub async fn ask(
    places: &Places,
    prompt: String,
    options: Vec<String>,
    patience: Option<Duration>,
) -> Result<(), Error> {
    let answer =
        within(patience.unwrap_or(Duration::MAX), control::ask(places, Question::new(prompt, options))).await?;
    Ok(terminal::println(&answer)?)
}

pub async fn notify(places: &Places, text: String) -> Result<(), Error> {
    call_within(places, Request::Notify { text }, NOTIFY_DEADLINE).await
}

pub async fn call_within(places: &Places, request: Request, patience: Duration) -> Result<(), Error> {
    within(patience, control::call(places, &request)).await.map(drop)
}

async fn within<T>(patience: Duration, call: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
    tokio::time::timeout(patience, call).await.map_err(|_| Error::TimedOut(patience.into()))?
}
