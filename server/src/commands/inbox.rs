//! `perch ask` and `perch notify`.

use std::time::Duration;

use perch_config::Places;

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
    let answer = call_within(places, Request::Ask { prompt, options }, patience.unwrap_or(Duration::MAX)).await?;
    Ok(terminal::println(&answer)?)
}

pub async fn notify(places: &Places, text: String) -> Result<(), Error> {
    call_within(places, Request::Notify { text }, NOTIFY_DEADLINE).await.map(drop)
}

pub async fn call_within(places: &Places, request: Request, patience: Duration) -> Result<String, Error> {
    tokio::time::timeout(patience, control::call(places, &request))
        .await
        .map_err(|_| Error::TimedOut(patience.into()))?
}
