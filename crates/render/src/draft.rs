//! A reply that is still being written. It is rendered in pieces, so that a word costs the same at any length.
//!
//! Only the last piece is rendered again. A piece ends where a block begins, or else within a block that is very long,
//! which then shows a seam until the reply is whole.

use perch_protocol::{END_OF_PIECE, Patch};
use pulldown_cmark::{CodeBlockKind, Event, Tag};

use crate::markdown;

/// A piece ends at the first block that begins beyond this.
const PIECE_BYTES: usize = 1024;
/// A block that makes a piece longer than this is cut.
const LONGEST_PIECE_BYTES: usize = 8192;
/// A shorter start of a line may yet turn out to go on with the block before it, as a list's next number does.
const TELLING_BYTES: usize = 16;

#[derive(Default)]
pub struct Draft {
    /// This is the start of the reply, whose pieces have ended.
    settled: String,
    settled_html_bytes: usize,
    /// This opens again the block that the last cut has gone through.
    reopening: String,
    open_html: String,
}

/// Where a piece ends in its Markdown, and what the next must begin with.
struct Cut {
    at: usize,
    reopening: String,
}

impl Draft {
    /// Gives the patch from the HTML of the last call to that of `reply`.
    pub fn update(&mut self, reply: &str) -> Patch {
        if !reply.starts_with(&self.settled) {
            *self = Self::default();
        }
        let mut html = String::new();
        let open_at = loop {
            let rest = &reply[self.settled.len()..];
            let piece = format!("{}{}", self.reopening, &rest[..rest.floor_char_boundary(LONGEST_PIECE_BYTES)]);
            let cut = cut_between_blocks(&piece, self.reopening.len())
                .or_else(|| (rest.len() > LONGEST_PIECE_BYTES).then(|| cut_within_block(&piece)));
            let Some(cut) = cut else {
                let open_at = html.len();
                html += &markdown::render_draft(&piece);
                break open_at;
            };
            html += &markdown::render_draft(&piece[..cut.at]);
            html += END_OF_PIECE;
            self.settled += &piece[self.reopening.len()..cut.at];
            self.reopening = cut.reopening;
        };

        let patch = Patch::between(&self.open_html, &html);
        let keep = self.settled_html_bytes + patch.keep;
        self.settled_html_bytes += open_at;
        self.open_html = html.split_off(open_at);
        Patch { keep, ..patch }
    }
}

/// The piece's own text begins at `start`.
fn cut_between_blocks(piece: &str, start: usize) -> Option<Cut> {
    let is_settled = |at: usize| piece.len() - at >= TELLING_BYTES || piece[at..].contains('\n');
    let blocks = outer_blocks(piece).into_iter();
    let at = blocks.map(|(at, _)| at).find(|at| *at >= start + PIECE_BYTES && is_settled(*at))?;
    Some(Cut { at, reopening: String::new() })
}

/// Cuts in the piece's second half, so that every cut gets further.
fn cut_within_block(piece: &str) -> Cut {
    let middle = piece.floor_char_boundary(piece.len() / 2);
    let after_last = |gap: &str| piece[middle..].rfind(gap).map(|at| middle + at + 1);
    let at = ["\n- ", "\n", " "].into_iter().find_map(after_last).unwrap_or(piece.len());

    let (start, tag) = outer_blocks(&piece[..at]).pop().unwrap_or((0, Tag::Paragraph));
    let opening_lines = match tag {
        Tag::CodeBlock(CodeBlockKind::Fenced(_)) => 1,
        Tag::Table(_) => 2,
        _ => 0,
    };
    let reopening: String = piece[start..at].split_inclusive('\n').take(opening_lines).collect();
    Cut { at, reopening: if reopening.len() < PIECE_BYTES { reopening } else { String::new() } }
}

/// Lists the blocks that lie in no other, each with the start of its first line.
fn outer_blocks(piece: &str) -> Vec<(usize, Tag<'_>)> {
    let mut blocks = Vec::new();
    let mut depth = 0;
    for (event, span) in markdown::parser(piece).into_offset_iter() {
        match event {
            Event::Start(tag) if depth == 0 => {
                blocks.push((piece[..span.start].rfind('\n').map_or(0, |end| end + 1), tag));
                depth = 1;
            }
            Event::Start(_) => depth += 1,
            Event::End(_) => depth -= 1,
            _ => {}
        }
    }
    blocks
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Gives the HTML that a browser has in the end, and the most bytes that any word has made it draw again.
    fn stream(reply: &str) -> (String, usize) {
        let (mut draft, mut html, mut most) = (Draft::default(), String::new(), 0);
        for end in (0..reply.len()).step_by(61).chain([reply.len()]) {
            let open_at = html.rfind(END_OF_PIECE).map_or(0, |at| at + END_OF_PIECE.len());
            let patch = draft.update(&reply[..reply.floor_char_boundary(end)]);
            assert!(patch.keep >= open_at, "a piece that had ended has changed");
            patch.apply(&mut html);
            most = most.max(html.len() - open_at);
        }
        (html, most)
    }

    #[test]
    fn pieces_that_end_between_blocks_add_up_to_the_whole() {
        let section = "# Größe\n\nSome **words**.\n\n1. one\n\n2. two\n\n```\na\n\nb\n```\n\n|a|\n|-|\n|b|\n\n> so\n\n";
        let reply = section.repeat(100);
        let (html, most) = stream(&reply);
        assert_eq!(html.replace(END_OF_PIECE, ""), markdown::render_draft(&reply));
        assert!(most < html.len() / 5, "{most}");
    }

    #[test]
    fn a_long_block_is_cut_and_stays_what_it_is() {
        for (opening, line, as_html) in [
            ("```\n", "# code\n", "# code"),
            ("|a|\n|-|\n", "|a long cell|\n", "<td>a long cell</td>"),
            ("", "- a long item\n", "<li>a long item</li>"),
            ("", "wörter ", "wörter"),
            ("", "日本", "日"),
        ] {
            let (html, most) = stream(&format!("{opening}{}", line.repeat(3000)));
            assert_eq!(html.matches(as_html).count(), 3000, "{line}");
            assert!(most < 3 * LONGEST_PIECE_BYTES && html.contains(END_OF_PIECE), "{line}: {most}");
        }
    }

    #[test]
    fn another_reply_replaces_all_pieces() {
        let (mut draft, mut html) = (Draft::default(), String::new());
        for reply in [&"A paragraph.\n\n".repeat(500), "Next"] {
            draft.update(reply).apply(&mut html);
        }
        assert_eq!(html, "<p>Next</p>\n");
    }
}
