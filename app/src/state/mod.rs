//! The state that every page shares. It draws nothing, so any view may use it.

mod answers;
mod boot;
mod conversation;
mod live;
mod notifications;
mod order;
mod outbox;
mod palette;
mod preferences;
mod reply;
mod signal;
mod socket;
mod transcript;

pub use self::answers::Answers;
pub use self::boot::Boot;
pub use self::conversation::ShownConversation;
pub use self::live::{Link, Live, use_live};
pub use self::notifications::keep_notifications_current;
pub use self::outbox::{Outbox, Outgoing};
pub use self::palette::Palette;
pub use self::preferences::Preferences;
pub use self::socket::keep_socket_open;
