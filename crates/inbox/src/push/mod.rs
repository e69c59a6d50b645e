//! Gets what waits to the user's phone. `perch-push` holds the policy, the wording and the encryption.

mod notifier;
mod pusher;
mod waits;

pub use self::notifier::Notifier;
pub use self::pusher::Pusher;
pub use self::waits::{EndedChats, Waits};
