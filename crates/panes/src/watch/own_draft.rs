//! Tells a draft that Perch has typed from one that somebody at the desk has.

use std::sync::LazyLock;

use perch_screen::shape::marks::squeezed;
use regex::Regex;

/// This matches what agents show in place of a pasted text or a picture.
static STAND_IN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\[[^\[\]]+\]|@[^\[@]+\.(?:png|jpe?g|gif|webp)").expect("the pattern is valid"));

/// What Perch has put into a pane's input since it last submitted there.
#[derive(Default)]
pub(super) struct OwnDraft {
    /// The draft as it stood just afterwards.
    shown: Option<String>,
    /// The texts themselves. A picture from the clipboard is an empty one.
    pieces: Vec<String>,
}

impl OwnDraft {
    /// `before` is the draft that the piece was added to, and `shown` is what it became.
    pub fn add(&mut self, before: Option<&str>, piece: &str, shown: Option<String>) {
        if before.is_some_and(|before| !self.covers(before)) {
            // The sender has agreed to add to somebody else's words.
            self.pieces = before.into_iter().map(squeezed).collect();
        }
        self.pieces.push(squeezed(piece));
        self.shown = shown;
    }

    /// An agent may take a moment to swap a piece for a stand-in of its own, such as `[Image #2]` or `@picture.png`.
    pub fn covers(&self, draft: &str) -> bool {
        if self.shown.as_deref() == Some(draft) {
            return true;
        }
        let mut rest = squeezed(draft);
        let mut swapped = 0;
        for piece in &self.pieces {
            if !piece.is_empty() && rest.contains(piece) {
                // Some agents make a mention of a path.
                rest = rest.replacen(&format!("@{piece}"), piece, 1).replacen(piece, "", 1);
            } else {
                swapped += 1;
            }
        }
        swapped > 0 && STAND_IN.replacen(&rest, swapped, "").is_empty() || rest.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stand_ins_for_its_own_pieces_are_its_own_and_other_words_are_not() {
        let mut own = OwnDraft::default();
        assert!(!own.covers("[Image #1]"));
        own.add(None, "", Some("[Image #1]".into()));
        own.add(Some("[Image #1]"), "/tmp/b.png ", Some("[Image #1] /tmp/b.png".into()));
        for draft in ["[Image #1] [Image #2]", "[Image #1] /tmp/\nb.png", "@clip/a-1.png @/tmp/b.png"] {
            assert!(own.covers(draft), "{draft}");
        }
        for draft in ["[Image #1] [Image #2] and", "[Image #1] [Image #2] [Image #3]", "@a.png desk"] {
            assert!(!own.covers(draft), "{draft}");
        }
    }
}
