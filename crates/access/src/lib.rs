//! Decides who may come in: invitations, paired browsers and bearer tokens. Only hashes of their secrets are stored.

mod devices;
mod guesses;
mod invitation;
pub mod secret;

pub use devices::{BrowserSecret, Devices};
pub use invitation::Invitation;
