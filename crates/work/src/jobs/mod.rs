//! Runs the user's own commands in panes of their own.
//!
//! There a command has the user's variables and a terminal, on any host. It can be watched, a passphrase that it asks
//! for comes to the inbox like any other question, and it runs to its end even if Perch does not.

use std::sync::Arc;
use std::time::Duration;

use perch_config::Configs;
use perch_git::UserCommand;
use perch_host::{Host, Run};
use perch_panes::{Action, Launchers, Panes, Window};
use perch_protocol::{PaneId, Problem, ProblemCode, printable};
use tokio::time::{sleep, timeout};

use crate::repositories::Site;

const RUN: &str = include_str!("run.sh");
const LONGEST: Duration = Duration::from_secs(2 * 3600);
const CHORE_DEADLINE: Duration = Duration::from_secs(10);
const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
const LINES_KEPT: usize = 200;
const BYTES_KEPT: usize = 16 << 10;

#[derive(Clone)]
pub struct Jobs {
    pub panes: Arc<Panes>,
    pub configs: Configs,
}

/// A command that runs.
pub(crate) struct Started {
    pub pane: PaneId,
    panes: Arc<Panes>,
    host: Arc<dyn Host>,
    script: String,
}

pub(crate) struct Ran {
    pub status: i32,
    /// This is the end of what it has printed.
    pub output: String,
}

impl Jobs {
    /// The pane is called `title`, and stands at the top of the worktree.
    pub(crate) async fn start(&self, site: &Site, title: &str, command: &UserCommand) -> Result<Started, Problem> {
        let host = site.repo.host().clone();
        let script = stage(&*host, &command.arguments, &format!("job() {{\n{}\n}}\n{RUN}", command.script)).await?;
        let pane = self.open(site, title, format!("sh {}", quoted(&script)?)).await?;
        Ok(Started { pane, panes: self.panes.clone(), host, script })
    }

    /// Opens a pane in which the user's shell runs `command`.
    pub(crate) async fn open(&self, site: &Site, title: &str, command: String) -> Result<PaneId, Problem> {
        let config = self.configs.current();
        let window = Window {
            session: config.panes.session.clone(),
            name: printable(title),
            is_named: true,
            cwd: site.repo.root().to_owned(),
            path: Launchers::find(&**site.repo.host(), &config.launchers).await?.path,
            withheld: config.secret_variables(),
            command: Some(command),
            set_up: None,
        };
        Ok(self.panes.open_window(site.host.as_deref(), &window).await?)
    }

    /// Gives the end of what a command has printed so far.
    pub(crate) async fn output_so_far(&self, pane: &PaneId) -> String {
        let screen = self.panes.screen_with_scrollback(pane).await.unwrap_or_default();
        let line = |spans: &Vec<perch_protocol::Span>| spans.iter().map(|span| span.text.as_str()).collect::<String>();
        end_of(&screen.rows.iter().map(line).collect::<Vec<_>>().join("\n"))
    }
}

impl Started {
    pub async fn until_ended(self) -> Result<Ran, Problem> {
        let ran = timeout(LONGEST, self.until_result()).await;
        // It may have closed already.
        let _ = self.panes.act(&self.pane, Action::Close).await;
        let tidy = Run::script(r#"rm -f -- "$1" "$1.result""#, [&self.script], CHORE_DEADLINE).brief();
        // What is left now is removed after a day.
        let _ = self.host.run(tidy).await;
        ran.unwrap_or_else(|_| {
            Err(ProblemCode::Unavailable.because("It had not ended after two hours, and was stopped."))
        })
    }

    async fn until_result(&self) -> Result<Ran, Problem> {
        let mut pause = FIRST_PAUSE;
        loop {
            let is_dead = self.panes.board().borrow().cards.get(&self.pane).is_some_and(|card| card.dead);
            let has_gone = is_dead || self.panes.has_closed(&self.pane);
            let read = Run::new(["cat", "--", &format!("{}.result", self.script)], CHORE_DEADLINE).brief();
            // While its host is out of reach the command runs on, so only an answer counts.
            if let Ok(output) = self.host.run(read).await {
                let text = output.text();
                let ending = text.split_once('\n').and_then(|(status, rest)| Some((status.parse().ok()?, rest)));
                if let Some((status, printed)) = ending {
                    return Ok(Ran { status, output: end_of(printed) });
                }
                if has_gone {
                    return Err(ProblemCode::Conflict.because("Its pane was closed before it had ended."));
                }
            }
            sleep(pause).await;
            pause = LONGEST_PAUSE.min(pause + pause / 4);
        }
    }
}

pub(crate) fn set_up_command(command: &str) -> UserCommand {
    UserCommand::new(include_str!("set_up.sh"), &[command])
}

/// Writes a script with its arguments into a private file on the host, and returns that file's path.
pub(crate) async fn stage(host: &dyn Host, arguments: &[String], script: &str) -> Result<String, Problem> {
    let words: Vec<String> = arguments.iter().map(|word| quoted(word)).collect::<Result<_, _>>()?;
    let staged = host.stage("job.sh", format!("set -- {}\n{script}", words.join(" ")).into_bytes()).await;
    staged.map_err(|error| ProblemCode::Unavailable.because(format!("Cannot write a temporary file there: {error}")))
}

fn quoted(word: &str) -> Result<String, Problem> {
    let quoted = shlex::try_quote(word).map_err(|_| ProblemCode::BadRequest.because("A text must have no NUL."))?;
    Ok(quoted.into_owned())
}

/// A program says last what has gone wrong.
fn end_of(output: &str) -> String {
    let lines: Vec<&str> = output.trim().lines().map(str::trim_end).collect();
    let end = lines[lines.len().saturating_sub(LINES_KEPT)..].join("\n");
    end[end.ceil_char_boundary(end.len().saturating_sub(BYTES_KEPT))..].to_owned()
}
