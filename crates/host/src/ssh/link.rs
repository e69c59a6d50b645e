//! The connection: an `ssh` that others share, whose own session is a shell that answers small questions quickly.

use std::io;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use perch_config::{claim_private_dir, temporary_folder};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStdin, ChildStdout, Command};
use tokio::sync::Mutex;
use tokio::time::timeout;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::{brief, probe, words};
use crate::run::{MAX_OUTPUT_BYTES, child, message_from};
use crate::{HostError, Machine, end_with_perch, nonce};

const CONNECT_DEADLINE: Duration = Duration::from_secs(20);
const ANSWER_DEADLINE: Duration = Duration::from_secs(5);
const MAX_ANSWER_BYTES: u64 = MAX_OUTPUT_BYTES as u64;
/// These outrank the user's config. All else, with keys and the checks on hosts, is the user's own.
const OPTIONS: [&str; 10] = [
    "BatchMode=yes",
    "ClearAllForwardings=yes",
    "ConnectTimeout=10",
    "ControlPersist=no",
    "ForwardX11=no",
    "LogLevel=ERROR",
    "PermitLocalCommand=no",
    "RemoteCommand=none",
    "ServerAliveCountMax=3",
    "ServerAliveInterval=10",
];

pub(super) struct Link {
    pub machine: Machine,
    socket: PathBuf,
    shell: Mutex<Shell>,
    closed: CancellationToken,
    _close_on_drop: DropGuard,
}

struct Shell {
    stdin: ChildStdin,
    stdout: BufReader<ChildStdout>,
}

impl Link {
    pub async fn open(name: &str, arguments: &[String]) -> Result<Self, HostError> {
        let cannot_run = |cause: io::Error| match cause.kind() {
            io::ErrorKind::NotFound => {
                HostError::NotInstalled { program: "ssh".into(), place: "on this machine".into() }
            }
            _ => HostError::Io { program: "ssh".into(), cause },
        };
        claim_private_dir(&temporary_folder()).map_err(cannot_run)?;
        let socket = temporary_folder().join(format!("ssh-{}", &nonce()[..8]));
        let mut command = ssh(&socket, "ControlMaster=yes");
        command.args(arguments).arg(words::command_line(&["sh".to_owned()]));
        end_with_perch(&mut command);
        let mut process = command.stderr(Stdio::piped()).spawn().map_err(cannot_run)?;
        let pipes = process.stdin.take().zip(process.stdout.take());
        let (stdin, stdout) = pipes.ok_or_else(|| cannot_run(io::ErrorKind::BrokenPipe.into()))?;
        let mut shell = Shell { stdin, stdout: BufReader::new(stdout) };

        let closed = CancellationToken::new();
        let close_on_drop = closed.clone().drop_guard();
        let ending = closed.clone();
        let leftover = socket.clone();
        let last_words = tokio::spawn(async move {
            let said = ending.run_until_cancelled(message_from(process.stderr.take())).await;
            ending.cancel();
            let _ = process.kill().await;
            let _ = std::fs::remove_file(leftover);
            said
        });

        let greeting = format!("exec 2>/dev/null\n{}\n{}\nuname; echo \"$HOME\"", probe::FUNCTION, brief::FUNCTION);
        let said = match timeout(CONNECT_DEADLINE, shell.ask(&greeting)).await {
            Ok(Some(answer)) => {
                let (system, home) = answer.trim_end().split_once('\n').unwrap_or_default();
                let machine = Machine { home: home.to_owned(), is_linux: system == "Linux" };
                return Ok(Self { machine, socket, shell: Mutex::new(shell), closed, _close_on_drop: close_on_drop });
            }
            Ok(None) => timeout(ANSWER_DEADLINE, last_words).await.ok().and_then(|said| said.ok()?).unwrap_or_default(),
            Err(_) => format!("no answer within {} seconds", CONNECT_DEADLINE.as_secs()),
        };
        Err(HostError::Unreachable(explain(name, &arguments.join(" "), &said)))
    }

    pub fn is_open(&self) -> bool {
        !self.closed.is_cancelled()
    }

    pub fn close(&self) {
        self.closed.cancel();
    }

    /// Prepares another session on this connection.
    pub fn session(&self, arguments: &[String], argv: &[String]) -> Command {
        let mut command = ssh(&self.socket, "ControlMaster=no");
        command.args(arguments).arg(words::command_line(argv));
        command
    }

    /// Prepares an `ssh` whose input and output are a connection to `address`, made from the other machine.
    pub fn forwarding(&self, arguments: &[String], address: SocketAddr) -> Command {
        let mut command = ssh(&self.socket, "ControlMaster=no");
        command.arg("-W").arg(address.to_string()).args(arguments);
        command
    }

    /// Returns what `script` prints, unless the host is slow or gone.
    pub async fn ask(&self, script: &str) -> Option<String> {
        let answer = timeout(ANSWER_DEADLINE, async { self.shell.lock().await.ask(script).await });
        self.closed.run_until_cancelled(answer).await?.ok()?
    }
}

impl Shell {
    /// Marks around the answer set it apart from a login's greetings, and from answers that came too late.
    async fn ask(&mut self, script: &str) -> Option<String> {
        let mark = nonce();
        let request = format!("echo; echo {mark}\n{script}\necho; echo {mark}\n");
        self.stdin.write_all(request.as_bytes()).await.ok()?;
        let mut lines = (&mut self.stdout).take(MAX_ANSWER_BYTES).split(b'\n');
        let mut answer: Option<String> = None;
        loop {
            let line = lines.next_segment().await.ok()??;
            match (line == mark.as_bytes(), &mut answer) {
                (true, Some(_)) => return answer,
                (true, None) => answer = Some(String::new()),
                (false, Some(answer)) => answer.extend([&*String::from_utf8_lossy(&line), "\n"]),
                (false, None) => {}
            }
        }
    }
}

fn ssh(socket: &Path, master: &str) -> Command {
    let mut command = child("ssh");
    command.arg("-T").arg("-S").arg(socket.to_string_lossy().replace('%', "%%"));
    command.args([master].into_iter().chain(OPTIONS).flat_map(|option| ["-o", option]));
    command
}

fn explain(name: &str, arguments: &str, said: &str) -> String {
    let by_hand = format!("`ssh {arguments}` on Perch's machine");
    if said.contains("IDENTIFICATION HAS CHANGED") {
        format!("The host key of {name} has changed, so Perch does not connect. Run {by_hand} to see what to do.")
    } else if said.contains("Host key verification failed") {
        format!("The host key of {name} is not known. Run {by_hand} once, and check its fingerprint.")
    } else if said.contains("Permission denied") {
        format!("{name} refused the sign-in. Perch cannot type a password: {by_hand} must work with a key or an agent.")
    } else {
        // Before the last colon stand the names of ssh's own steps.
        let cause = said.lines().last().and_then(|line| line.rsplit(": ").next()).unwrap_or("the connection closed");
        format!(
            "{name} cannot be reached: {}. Try {by_hand}.",
            perch_protocol::excerpt(cause, 300).trim_end_matches('.')
        )
    }
}
