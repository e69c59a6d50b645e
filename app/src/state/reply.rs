//! The reply in progress, and how much of it is on the page already.

use perch_protocol::{END_OF_PIECE, Patch};

#[derive(Default)]
pub struct Reply {
    /// This can be shown as it is, because the server has made it safe.
    html: String,
    /// Each piece that has been drawn and will not change has its end here.
    drawn_ends: Vec<usize>,
    is_all_drawn: bool,
}

impl Reply {
    pub fn is_empty(&self) -> bool {
        self.html.is_empty()
    }

    pub(super) fn apply(&mut self, patch: &Patch) {
        patch.apply(&mut self.html);
        self.drawn_ends.retain(|end| *end <= patch.keep);
        self.is_all_drawn = false;
    }

    pub fn forget_what_is_drawn(&mut self) {
        self.drawn_ends.clear();
        self.is_all_drawn = false;
    }

    /// Gives the pieces that have to be drawn, with the number of the first, unless nothing has changed.
    pub fn take_undrawn(&mut self) -> Option<(usize, Vec<String>)> {
        if std::mem::replace(&mut self.is_all_drawn, true) {
            return None;
        }
        let first = self.drawn_ends.len();
        let mut end = self.drawn_ends.last().copied().unwrap_or(0);
        let pieces: Vec<String> = self.html[end..].split(END_OF_PIECE).map(str::to_owned).collect();
        for piece in &pieces[..pieces.len() - 1] {
            end += piece.len() + END_OF_PIECE.len();
            self.drawn_ends.push(end);
        }
        Some((first, pieces))
    }
}
