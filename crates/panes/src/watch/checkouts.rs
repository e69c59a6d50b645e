//! Keeps up with the repository and the branch of each folder that a pane is in. Panes in one folder share that work.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use perch_git::Checkout;
use perch_host::Host;
use perch_tasks::{AbortOnDropHandle, supervise};
use tokio::sync::{Notify, watch};
use tokio::time::sleep;

/// Asking git starts programs, so it is not done for every key that is typed in a shell.
const BETWEEN_READS: Duration = Duration::from_secs(2);

/// The key is a folder.
#[derive(Default)]
pub(super) struct Checkouts(Mutex<HashMap<String, Weak<Folder>>>);

/// One folder, which is followed for as long as a pane holds this.
pub(super) struct Folder {
    reader: Reader,
    _task: AbortOnDropHandle<()>,
}

#[derive(Clone)]
struct Reader {
    host: Arc<dyn Host>,
    path: String,
    checkout: watch::Sender<Checkout>,
    may_have_changed: Arc<Notify>,
}

/// One pane's hold on its folder.
pub(super) struct InFolder {
    folder: Arc<Folder>,
    pub checkout: watch::Receiver<Checkout>,
}

impl Checkouts {
    pub fn enter(&self, host: &Arc<dyn Host>, path: &str) -> InFolder {
        let mut folders = self.0.lock();
        let folder = folders.get(path).and_then(Weak::upgrade).unwrap_or_else(|| {
            let folder = Arc::new(Folder::follow(host.clone(), path));
            folders.retain(|_, folder| folder.strong_count() > 0);
            folders.insert(path.to_owned(), Arc::downgrade(&folder));
            folder
        });
        InFolder { checkout: folder.reader.checkout.subscribe(), folder }
    }
}

impl InFolder {
    pub fn is(&self, path: &str) -> bool {
        self.folder.reader.path == path
    }

    pub fn read_again(&self) {
        self.folder.reader.may_have_changed.notify_one();
    }
}

impl Folder {
    fn follow(host: Arc<dyn Host>, path: &str) -> Self {
        let checkout = watch::Sender::new(Checkout::of_plain_folder(path));
        let reader = Reader { host, path: path.to_owned(), checkout, may_have_changed: Arc::default() };
        Self { _task: supervise("the reader of a folder's branch", reader.clone(), Reader::run), reader }
    }
}

impl Reader {
    async fn run(self) {
        // To git, an empty path means Perch's own folder.
        while !self.path.is_empty() {
            match Checkout::of(&*self.host, &self.path).await {
                Ok(new) => _ = self.checkout.send_if_modified(|known| std::mem::replace(known, new) != *known),
                Err(error) => tracing::debug!("cannot read the branch of {}: {error}", self.path),
            }
            sleep(BETWEEN_READS).await;
            self.may_have_changed.notified().await;
        }
    }
}
