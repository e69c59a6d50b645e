//! Gets a file from the browser to the program in a pane.

use std::sync::Arc;

use perch_inbox::PaneInput;
use perch_panes::{Action, Message, PaneError, Panes, Recipient};
use perch_protocol::{Attached, Device, PaneId, Problem, ProblemCode, clip, limits};
use tokio::sync::Mutex;

/// A file, with the fields of `panes/attach`.
pub struct Attachment {
    pub pane: PaneId,
    pub name: String,
    pub bytes: Vec<u8>,
    pub add_to_draft: bool,
    /// This is the card's `program`, as the sender saw it.
    pub program: Option<String>,
}

pub struct PaneAttachments {
    panes: Arc<Panes>,
    input: PaneInput,
    /// Files go one at a time, since there is one clipboard and decoding takes much memory.
    turn: Mutex<()>,
}

impl PaneAttachments {
    pub fn new(panes: Arc<Panes>, input: PaneInput) -> Self {
        Self { panes, input, turn: Mutex::default() }
    }

    pub async fn attach(&self, device: &Device, attachment: Attachment) -> Result<Attached, Problem> {
        let Attachment { pane, name, bytes, add_to_draft, program } = attachment;
        limits::check_file(&bytes)?;
        let card = self.panes.card(&pane).await?;
        // The typist checks this again. Checking it here only spares the user's clipboard.
        if let Some(ask) = card.ask.as_ref().filter(|ask| !ask.options.is_empty()) {
            return Err(PaneError::Dialog(clip(&ask.prompt, 200)).into());
        }
        let host = self.panes.host(card.host.as_deref()).await?;

        let turn = self.turn.lock().await;
        let bytes = Arc::new(bytes);
        let png = perch_pictures::for_clipboard(bytes.clone()).await?;
        // Another machine has no clipboard for Perch, and may be slow.
        let _turn = (!host.is_remote()).then_some(turn);
        let is_picture = png.is_some();
        let staged = match png {
            Some(png) => host.stage("image.png", png).await,
            None => host.stage(&name, Arc::unwrap_or_clone(bytes)).await,
        };
        let path = staged.map_err(|error| ProblemCode::Internal.because(format!("Cannot stage the file: {error}.")))?;
        let by_clipboard = is_picture && host.copy_image(&path).await;

        let recipient = Recipient::Program(program.unwrap_or_else(|| card.program.clone()));
        let action = if by_clipboard {
            Action::PasteClipboard { add_to_draft, recipient }
        } else {
            Action::Send(Message { text: format!("{path} "), add_to_draft, recipient, ..Message::default() })
        };
        self.input.act(device, card, format!("Attached {} as {path}", clip(&name, 100)), action).await?;

        let message = match (by_clipboard, is_picture) {
            (true, _) => "The image is on the clipboard, and Ctrl-V was pressed.",
            (false, true) => "No clipboard works on that machine, so the image's path was typed.",
            (false, false) => "The file's path was typed.",
        };
        Ok(Attached { path, by_clipboard, message: message.to_owned() })
    }
}
