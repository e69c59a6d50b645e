use std::fmt;

use serde::{Deserialize, Serialize};

macro_rules! opaque_id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(String);

        impl $name {
            pub fn new(id: impl Into<String>) -> Self {
                Self(id.into())
            }

            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(&self.0)
            }
        }
    };
}

opaque_id! {
    /// Covers the host, the start of the tmux server and the pane, since tmux reuses `%N`.
    PaneId
}
opaque_id! {
    /// One occurrence of one question. It is good for one answer.
    AskId
}
opaque_id! {
    /// A chat.
    SessionId
}
opaque_id! {
    /// An entry in a chat's queue.
    EntryId
}
opaque_id! {
    /// A paired browser or a bearer token.
    DeviceId
}
