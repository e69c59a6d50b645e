//! What one browser is told: the overview with its page, and then each change over its socket.
//!
//! Nothing is queued for a client. Each feed remembers what it last sent and, when the socket has
//! room, sends the difference to the present. So a slow client costs no memory and misses nothing.

mod cards;
mod connection;
mod conversation;
mod overview;

use futures::stream::BoxStream;
use perch_protocol::{Problem, ServerMessage};

pub use connection::Connection;
pub use overview::Feeds;

type Feed = BoxStream<'static, Result<ServerMessage, Problem>>;
