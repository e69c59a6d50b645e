//! The HTTP API. The server has signed the device in; each function calls one trait of
//! `perch-api` and returns.
//!
//! `docs/api.md` is the contract: add endpoints and fields, never rename them.

pub mod agent;
pub mod asks;
pub mod changes;
pub mod devices;
pub mod finish;
pub mod history;
pub mod launch;
pub mod panes;
pub mod projects;
pub mod sessions;
pub mod settings;
pub mod usage;

use std::ops::Deref;

use leptos::server_fn::codec::JsonEncoding;
use leptos::server_fn::error::{FromServerFnError, ServerFnErrorErr};
use perch_protocol::{Problem, ProblemCode};
use serde::{Deserialize, Serialize};

/// A [`Problem`] that server functions can carry.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct ApiError(pub Problem);

impl From<Problem> for ApiError {
    fn from(problem: Problem) -> Self {
        Self(problem)
    }
}

impl Deref for ApiError {
    type Target = Problem;

    fn deref(&self) -> &Problem {
        &self.0
    }
}

impl FromServerFnError for ApiError {
    type Encoder = JsonEncoding;

    fn from_server_fn_error(error: ServerFnErrorErr) -> Self {
        Self(match error {
            ServerFnErrorErr::Args(cause)
            | ServerFnErrorErr::MissingArg(cause)
            | ServerFnErrorErr::Deserialization(cause)
                if cfg!(feature = "ssr") =>
            {
                ProblemCode::BadRequest.because(format!(
                    "The body is not the JSON that this endpoint takes: {}.",
                    perch_protocol::clip(&cause, 300)
                ))
            }
            // A tunnel that has lost Perch answers with a page of its own.
            ServerFnErrorErr::Request(_) | ServerFnErrorErr::Deserialization(_) => {
                ProblemCode::Offline.because("Perch cannot be reached.")
            }
            other => ProblemCode::Internal.because(other),
        })
    }
}

/// What the server provides to every server function.
#[cfg(feature = "ssr")]
#[derive(Clone)]
pub struct Caller {
    pub api: std::sync::Arc<perch_api::Api>,
    pub device: perch_protocol::Device,
    /// Where this device has opened Perch.
    pub origin: String,
    /// The origin that links for other devices should start with.
    pub link_origin: String,
}

#[cfg(feature = "ssr")]
fn caller() -> Result<Caller, ApiError> {
    leptos::prelude::use_context().ok_or_else(|| ProblemCode::SignedOut.because("Sign in first.").into())
}

/// This is for an endpoint that does not care which device calls it.
#[cfg(feature = "ssr")]
fn api() -> Result<std::sync::Arc<perch_api::Api>, ApiError> {
    Ok(caller()?.api)
}
