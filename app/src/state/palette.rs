//! What the palette shares with the pages. It is here so that they can open it before its code has been fetched.

use leptos::prelude::*;

#[derive(Clone, Copy, Default)]
pub struct Palette {
    pub is_open: RwSignal<bool>,
    /// A chosen command waits here, since only the chats page can run it.
    pub command: RwSignal<Option<String>>,
    /// The query is kept here so that what is typed while the palette loads is not lost.
    pub query: RwSignal<String>,
}
