//! What the system knows about the processes in a pane.

/// A pane's first process, and its terminal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PaneProcess {
    pub pid: u32,
    pub tty: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ProcessFacts {
    /// The process group of the job in the foreground.
    pub group: Option<u32>,
    /// The command line of the job in the foreground.
    pub foreground: Vec<String>,
    /// The command lines of its ancestors within the pane, and of the rest of its process group.
    pub relatives: Vec<Vec<String>>,
    pub blocked: Blocked,
    pub tty: Option<Tty>,
    /// The exit status of the pane's first process, if it has ended and tmux has yet to notice.
    pub exit_status: Option<i32>,
}

/// What the foreground job is waiting for, if the kernel says.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Blocked {
    /// The job waits on a child, a pipe or a socket, or does not wait at all.
    Elsewhere,
    Sleeping,
    /// The job may or may not wait for the terminal, as in `poll`.
    #[default]
    Unknown,
    ReadingTerminal,
}

impl Blocked {
    /// Tells the state from the kernel function that a process sleeps in.
    pub fn from_wait_channel(channel: &str) -> Self {
        match channel {
            "wait_woken" | "n_tty_read" | "ttyin" => Self::ReadingTerminal,
            "do_wait" | "wait" => Self::Elsewhere,
            _ if channel.contains("nanosleep") => Self::Sleeping,
            _ if channel.contains("pipe_") => Self::Elsewhere,
            _ => Self::Unknown,
        }
    }

    /// A kernel function that stands for this state in a recorded screen.
    pub fn wait_channel(self) -> Option<&'static str> {
        match self {
            Self::Elsewhere => Some("do_wait"),
            Self::Sleeping => Some("hrtimer_nanosleep"),
            Self::Unknown => None,
            Self::ReadingTerminal => Some("n_tty_read"),
        }
    }

    pub fn rules_out_reading(self) -> bool {
        self < Self::Unknown
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tty {
    pub echo: bool,
    /// The kernel gathers whole lines, so no program sees single keys.
    pub line_mode: bool,
}
