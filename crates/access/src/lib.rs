//! Decides who may come in: invitations, paired browsers and bearer tokens. Only hashes of their secrets are stored.

mod devices;
mod guesses;
mod invitation;
pub mod secret;
mod visit;

pub use devices::{BrowserSecret, Devices};
pub use invitation::Invitation;
pub use visit::Visit;
