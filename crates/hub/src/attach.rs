//! Gets a file from the browser to the program in a pane.

use perch_panes::{Action, Message, PaneError, Recipient};
use perch_protocol::{Attached, Device, PaneId, Problem, ProblemCode, clip, limits};

use crate::Hub;
use crate::pictures::upright_png;

impl Hub {
    pub async fn attach(
        &self,
        device: &Device,
        pane: &PaneId,
        name: &str,
        bytes: Vec<u8>,
        add_to_draft: bool,
        program: Option<&str>,
    ) -> Result<Attached, Problem> {
        if bytes.is_empty() || bytes.len() > limits::FILE_BYTES {
            return Err(ProblemCode::BadRequest.because("A file must have between 1 byte and 25 MiB."));
        }
        let card = self.card(pane).await?;
        let recipient = Recipient::Program(program.unwrap_or(&card.program).to_owned());
        // Checked again just before typing; this only spares the user's clipboard.
        if let Some(ask) = card.ask.as_ref().filter(|ask| !ask.options.is_empty()) {
            return Err(PaneError::Dialog(clip(&ask.prompt, 200)).into());
        }
        let host = self.0.panes.host(card.host.as_deref()).await?;
        // There is one clipboard, and decoding takes much memory.
        let turn = self.0.attaching.lock().await;
        let converted = tokio::task::spawn_blocking(move || upright_png(&bytes).map(|png| png.ok_or(bytes)));
        let converted =
            converted.await.map_err(|_| ProblemCode::BadRequest.because("This image cannot be decoded."))??;
        // Another machine has no clipboard for Perch, and may be slow.
        let _turn = (!host.is_remote()).then_some(turn);
        let staged = match converted {
            Ok(png) => host.stage("image.png", png).await.map(|path| (path, true)),
            Err(other) => host.stage(name, other).await.map(|path| (path, false)),
        };
        let (path, is_image) =
            staged.map_err(|error| ProblemCode::Internal.because(format!("Cannot stage the file: {error}.")))?;

        let by_clipboard = is_image && host.copy_image(&path).await;
        let (action, how) = match (by_clipboard, is_image) {
            (true, _) => (
                Action::PasteClipboard { add_to_draft, recipient },
                "The image is on the clipboard, and Ctrl-V was pressed.",
            ),
            (false, true) => (
                type_path(&path, add_to_draft, recipient),
                "No clipboard works on that machine, so the image's path was typed.",
            ),
            (false, false) => (type_path(&path, add_to_draft, recipient), "The file's path was typed."),
        };
        self.type_into(device, card, format!("Attached {} as {path}", clip(name, 100)), action).await?;
        Ok(Attached { path, by_clipboard, message: how.to_owned() })
    }
}

fn type_path(path: &str, add_to_draft: bool, recipient: Recipient) -> Action {
    Action::Send(Message { text: format!("{path} "), add_to_draft, recipient, ..Message::default() })
}
