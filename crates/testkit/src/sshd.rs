use std::fs;
use std::os::fd::OwnedFd;
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use tempfile::TempDir;
use tokio::io::copy_bidirectional;
use tokio::net::{TcpListener, TcpStream, UnixStream};
use tokio::process::Command;
use tokio::sync::watch;
use tokio::task::JoinSet;

use crate::shell;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Network {
    Up,
    /// Connections close, and new ones are turned away.
    Down,
    /// What is sent waits, and arrives once the network is up again.
    Stalled,
}

/// A real sshd for each connection to a port on loopback, with keys and a home of its own.
pub struct Sshd {
    folder: TempDir,
    network: watch::Sender<Network>,
    _tasks: Arc<Mutex<JoinSet<()>>>,
}

impl Sshd {
    pub async fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let at = folder.path().display();
        let port = listener.local_addr().unwrap().port();
        shell(folder.path(), "mkdir home; for key in host user; do ssh-keygen -q -t ed25519 -N '' -f $key; done");
        shell(folder.path(), "echo \"box $(cat host.pub)\" >known_hosts; [ $(id -u) != 0 ] || mkdir -p /run/sshd");
        let client = format!(
            "HostName 127.0.0.1\nPort {port}\nHostKeyAlias box\nIdentityFile {at}/user\nIdentitiesOnly yes\n\
             UserKnownHostsFile {at}/known_hosts\nGlobalKnownHostsFile /dev/null\n"
        );
        fs::write(folder.path().join("ssh_config"), client).unwrap();

        let network = watch::Sender::new(Network::Up);
        let tasks = Arc::<Mutex<JoinSet<()>>>::default();
        let config = folder.path().join("sshd_config");
        let state = network.subscribe();
        let own = Arc::downgrade(&tasks);
        tasks.lock().spawn(async move {
            while let (Ok((client, _)), Some(tasks)) = (listener.accept().await, own.upgrade()) {
                tasks.lock().spawn(serve(client, config.clone(), state.clone()));
            }
        });
        let sshd = Self { folder, network, _tasks: tasks };
        sshd.set_path(&std::env::var("PATH").unwrap());
        sshd
    }

    /// Sets the PATH of its sessions, from the next connection on.
    pub fn set_path(&self, path: &str) {
        let at = self.folder().display();
        let config = format!(
            "HostKey {at}/host\nAuthorizedKeysFile {at}/user.pub\nStrictModes no\nUsePAM no\nPasswordAuthentication no\n\
             SetEnv HOME={at}/home TMPDIR={at}/home \"PATH={path}\"\n"
        );
        fs::write(self.folder().join("sshd_config"), config).unwrap();
    }

    /// Returns the server's folder, which has `home`, `known_hosts`, and the keys `host` and `user`.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// A `[hosts.box]` for Perch's config.
    pub fn host_toml(&self, tmux_socket: &str) -> String {
        format!(
            "[hosts.box]\nssh = \"-F {}/ssh_config box\"\ntmux_socket = \"{tmux_socket}\"\n",
            self.folder().display()
        )
    }

    pub fn set_network(&self, network: Network) {
        self.network.send_replace(network);
    }
}

async fn serve(mut client: TcpStream, config: impl AsRef<Path>, mut network: watch::Receiver<Network>) {
    let (mut near, far) = UnixStream::pair().unwrap();
    let far = far.into_std().unwrap();
    far.set_nonblocking(false).unwrap();
    let far = OwnedFd::from(far);
    let mut sshd = Command::new("/usr/sbin/sshd");
    sshd.args(["-i", "-q", "-f"]).arg(config.as_ref()).stdin(far.try_clone().unwrap()).stdout(far);
    let _process = sshd.kill_on_drop(true).spawn().expect("sshd is installed");
    drop(sshd);
    client.set_nodelay(true).unwrap();
    let mut relay = std::pin::pin!(copy_bidirectional(&mut client, &mut near));
    loop {
        let now = *network.borrow_and_update();
        tokio::select! {
            biased;
            () = async {}, if now == Network::Down => return,
            changed = network.changed() => if changed.is_err() { return },
            _ = &mut relay, if now == Network::Up => return,
        }
    }
}
