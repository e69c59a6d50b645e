//! Gets text and keys into exactly one pane.

use perch_host::nonce;
use perch_protocol::Key;
use tmux_interface::{CopyMode, DeleteBuffer, LoadBuffer, PasteBuffer, SendKeys, TmuxCommand};

use super::guard::{Liveness, was_done};
use super::{PaneInfo, Tmux, TmuxError};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Pasting {
    /// The text arrives byte for byte, between paste brackets if the program has asked for them.
    AsText,
    /// The text arrives as if each character were pressed, with Enter for each line break.
    AsKeys,
}

/// Types into the panes of one server.
pub(crate) struct Keyboard<'a> {
    tmux: &'a Tmux,
}

impl Tmux {
    pub(crate) fn keyboard(&self) -> Keyboard<'_> {
        Keyboard { tmux: self }
    }
}

impl Keyboard<'_> {
    pub async fn paste(&self, pane: &PaneInfo, text: &str, pasting: Pasting) -> Result<(), TmuxError> {
        match pasting {
            Pasting::AsText => {
                self.by_buffer(pane, text, PasteBuffer::new().bracket_codes().no_replacement().build()).await
            }
            Pasting::AsKeys => self.by_buffer(pane, &text.replace("\r\n", "\n"), PasteBuffer::new().build()).await,
        }
    }

    pub async fn press(&self, pane: &PaneInfo, key: Key) -> Result<(), TmuxError> {
        // `send-keys` would also reach the window's other panes. A buffer reaches only its target.
        if pane.synchronized {
            let mut paste = PasteBuffer::new().no_replacement().build();
            if pane.version.escapes_pasted_controls() {
                paste.push_flag("-S");
            }
            return self.by_buffer(pane, &bytes_of(key, pane.application_cursor), paste).await;
        }
        let keys = SendKeys::new().target_pane(&pane.tmux_pane);
        let keys = match key {
            Key::Char(ch) if ch.is_ascii() => keys.hex().key(format!("{:x}", u32::from(ch))),
            Key::Char(ch) => keys.disable_lookup().key(ch.to_string()),
            named => keys.key(named.to_string()),
        };
        was_done(&self.tmux.run(&[self.typing(pane, keys.build())]).await?)
    }

    async fn by_buffer(&self, pane: &PaneInfo, text: &str, mut paste: TmuxCommand<'_>) -> Result<(), TmuxError> {
        let buffer = format!("perch-{}", nonce());
        paste.push_option("-b", buffer.clone()).push_option("-t", pane.tmux_pane.clone());
        let load = LoadBuffer::new().buffer_name(&buffer).path("-").build();
        let delete = || DeleteBuffer::new().buffer_name(&buffer).build();
        let reply = self.tmux.run_with_input(&[load, self.typing(pane, paste), delete()], text.as_bytes()).await;
        if reply.is_err() {
            // It may hold a secret. If it was never made, there is nothing to delete.
            let _ = self.tmux.run(&[delete()]).await;
        }
        was_done(&reply?)
    }

    /// tmux 3.3 crashes on a paste into a dead pane. Copy mode would swallow the keys.
    fn typing(&self, pane: &PaneInfo, command: TmuxCommand<'_>) -> TmuxCommand<'static> {
        self.tmux.guarded(
            pane,
            Liveness::Alive,
            [CopyMode::new().cancel().target_pane(&pane.tmux_pane).build(), command],
        )
    }
}

/// What tmux itself would send for `key`.
fn bytes_of(key: Key, application_cursor: bool) -> String {
    let arrow = |letter| format!("\x1b{}{letter}", if application_cursor { 'O' } else { '[' });
    match key {
        Key::Enter => "\r".into(),
        Key::Escape => "\x1b".into(),
        Key::Tab => "\t".into(),
        Key::ShiftTab => "\x1b[Z".into(),
        Key::Backspace => "\x7f".into(),
        Key::Delete => "\x1b[3~".into(),
        Key::Up => arrow('A'),
        Key::Down => arrow('B'),
        Key::Right => arrow('C'),
        Key::Left => arrow('D'),
        Key::Home => "\x1b[1~".into(),
        Key::End => "\x1b[4~".into(),
        Key::PageUp => "\x1b[5~".into(),
        Key::PageDown => "\x1b[6~".into(),
        Key::Control(letter) => char::from(letter as u8 & 0x1f).into(),
        Key::Char(ch) => ch.into(),
    }
}
