//! Finds out what this system can confine a command with.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use super::{bubblewrap, seatbelt};

/// Makes Perch act as on a system without namespaces and with this version of Landlock. 0 stands for none.
const PRETEND: &str = "PERCH_LANDLOCK_VERSION";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Mechanism {
    /// Mount and PID namespaces, made by this program.
    Bubblewrap(PathBuf),
    Seatbelt,
    Landlock {
        version: i32,
        obstacle: Obstacle,
    },
    Nothing(Obstacle),
}

/// How much of its walls holds a command.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Enforced {
    Fully,
    Partly,
    Not,
}

/// Why there are no namespaces.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum Obstacle {
    #[error("bubblewrap is not installed. Install the package `bubblewrap`.")]
    NotInstalled,
    #[error("This system forbids user namespaces. {0}")]
    Forbidden(String),
    #[error("bubblewrap does not work here. It said: {0}")]
    Failed(String),
    #[error("PERCH_LANDLOCK_VERSION is set, which turns namespaces off.")]
    TurnedOff,
}

impl Mechanism {
    /// Finds the best mechanism, and may run a program to do so. Only success is remembered, so that a remedy works
    /// without a restart.
    pub fn detect() -> Self {
        static WORKING: OnceLock<PathBuf> = OnceLock::new();
        if Path::new(seatbelt::PROGRAM).exists() {
            return Self::Seatbelt;
        }
        if let Some(limit) = std::env::var(PRETEND).ok().and_then(|limit| limit.parse().ok()) {
            return Self::fall_back(limit, Obstacle::TurnedOff);
        }
        match WORKING.get().cloned().map_or_else(bubblewrap::probe, Ok) {
            Ok(program) => Self::Bubblewrap(WORKING.get_or_init(|| program).clone()),
            Err(obstacle) => Self::fall_back(i32::MAX, obstacle),
        }
    }

    #[cfg_attr(not(target_os = "linux"), expect(unused_variables, reason = "only Linux has Landlock"))]
    fn fall_back(version: i32, obstacle: Obstacle) -> Self {
        #[cfg(target_os = "linux")]
        if version > 0 && super::landlock::is_available() {
            return Self::Landlock { version, obstacle };
        }
        Self::Nothing(obstacle)
    }

    pub fn enforced(&self) -> Enforced {
        match self {
            Self::Bubblewrap(_) | Self::Seatbelt => Enforced::Fully,
            Self::Landlock { .. } => Enforced::Partly,
            Self::Nothing(_) => Enforced::Not,
        }
    }

    /// What a command can do here that it should not, as a sentence.
    pub fn shortfall(&self) -> Option<&'static str> {
        match self.enforced() {
            Enforced::Fully => None,
            Enforced::Partly => Some(
                "The sandbox is partial here: a command can change git's config and hooks, read denied files in the \
                 workspace, list any folder, change any file's mode, and signal your programs.",
            ),
            Enforced::Not => Some("This system cannot enforce a sandbox: a command has all your rights."),
        }
    }

    pub fn obstacle(&self) -> Option<&Obstacle> {
        match self {
            Self::Landlock { obstacle, .. } | Self::Nothing(obstacle) => Some(obstacle),
            Self::Bubblewrap(_) | Self::Seatbelt => None,
        }
    }
}
