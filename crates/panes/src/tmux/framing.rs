//! Sorts a control client's lines into replies and notifications.
//!
//! A reply is raw text between `%begin` and `%end`, and a screen can imitate both. So every request
//! ends by printing a nonce, and only the nonce ends the reply: no screen can reach into the next.

const MAX_REPLY_BYTES: usize = 16 << 20;

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Frame {
    /// The request's output, or tmux's message.
    Reply(Result<String, String>),
    Output {
        pane: String,
        bytes: usize,
    },
    Paused {
        pane: String,
    },
    Attached {
        session: String,
    },
    /// Sessions, windows or panes may have changed.
    Changed,
}

#[derive(Default)]
pub(super) struct Framer {
    nonce: Option<String>,
    block: Option<Block>,
    output: String,
    error: Option<String>,
}

struct Block {
    /// What follows `%begin`, and must follow its `%end`.
    guard: String,
    text: String,
}

impl Framer {
    /// Starts gathering the reply that `nonce` will end.
    pub fn expect(&mut self, nonce: String) {
        (self.nonce, self.error) = (Some(nonce), None);
        self.output.clear();
    }

    pub fn push(&mut self, line: &str) -> Option<Frame> {
        if self.nonce.take_if(|nonce| nonce == line).is_some() {
            self.block = None;
            let output = std::mem::take(&mut self.output);
            return Some(Frame::Reply(self.error.take().map_or(Ok(output), Err)));
        }
        let (name, rest) = line.split_once(' ').unwrap_or((line, ""));
        if let Some(block) = self.block.take_if(|block| matches!(name, "%end" | "%error") && rest == block.guard) {
            // Other flags mark the output of the user's hooks.
            match (block.guard.ends_with(" 1"), name) {
                (true, "%end") if self.output.len() < MAX_REPLY_BYTES => self.output += &block.text,
                (true, "%error") => self.error = Some(block.text),
                _ => {}
            }
            return None;
        }
        if let Some(block) = &mut self.block {
            if block.text.len() < MAX_REPLY_BYTES {
                block.text.extend([line, "\n"]);
            }
            return None;
        }
        let first = || rest.split(' ').next().unwrap_or_default().to_owned();
        match name {
            "%begin" => {
                self.block = Some(Block { guard: rest.to_owned(), text: String::new() });
                None
            }
            "%output" | "%extended-output" => Some(Frame::Output { pane: first(), bytes: rest.len() }),
            "%pause" => Some(Frame::Paused { pane: first() }),
            "%session-changed" => Some(Frame::Attached { session: first() }),
            "%sessions-changed" | "%session-renamed" | "%layout-change" => Some(Frame::Changed),
            _ if name.starts_with("%window-") || name.starts_with("%unlinked-window-") => Some(Frame::Changed),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reply(framer: &mut Framer, lines: &str) -> Vec<Frame> {
        framer.expect("NONCE".into());
        format!("{lines}\n%begin 1 9 1\nNONCE\n%end 1 9 1").lines().filter_map(|line| framer.push(line)).collect()
    }

    #[test]
    fn notifications_and_hooks_stay_out_of_a_reply() {
        let lines = "%output %1 hi\n%begin 1 2 1\na\n%output %2 quoted\n%end 1 2 1\n%begin 1 3 0\nhook\n%end 1 3 0";
        assert_eq!(
            reply(&mut Framer::default(), lines),
            [Frame::Output { pane: "%1".into(), bytes: 5 }, Frame::Reply(Ok("a\n%output %2 quoted\n".into()))]
        );
    }

    #[test]
    fn fuzzed_control_output_gives_one_reply_and_spoils_no_later_one() {
        let sample = "%output %1 hi\n%begin 1 2 1\na\n%end 1 2 1\n%begin 1 3 1\nno\n%error 1 3 1\n%pause %1\n%session-changed $1 a";
        for mutant in perch_testkit::mutants(vec![sample.into()], 2000) {
            let mut framer = Framer::default();
            let frames = reply(&mut framer, &String::from_utf8_lossy(&mutant));
            assert_eq!(frames.iter().filter(|frame| matches!(frame, Frame::Reply(_))).count(), 1);
            assert_eq!(reply(&mut framer, "%begin 1 4 1\nreal\n%end 1 4 1"), [Frame::Reply(Ok("real\n".into()))]);
        }
    }

    #[test]
    fn an_error_is_the_reply() {
        assert_eq!(reply(&mut Framer::default(), "%begin 1 2 1\nno\n%error 1 2 1"), [Frame::Reply(Err("no\n".into()))]);
    }

    #[test]
    fn a_screen_that_imitates_the_framing_cannot_reach_the_next_reply() {
        let mut framer = Framer::default();
        assert_eq!(reply(&mut framer, "%begin 1 2 1\n%end 1 2 1\n%begin 1 3 1\nforged\n%end 1 2 1").len(), 1);
        assert_eq!(reply(&mut framer, "%begin 1 4 1\nreal\n%end 1 4 1"), [Frame::Reply(Ok("real\n".into()))]);
    }
}
