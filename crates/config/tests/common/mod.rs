use std::path::PathBuf;

use perch_config::{Config, Places, Project};
use tempfile::TempDir;

/// The user's folder, `home`, beside a repository, `repo`.
pub struct Disk {
    root: PathBuf,
    pub places: Places,
    _folder: TempDir,
}

impl Disk {
    pub fn with(files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        std::fs::create_dir_all(root.join("repo/.git")).unwrap();
        let disk = Self { places: Places::under(root.join("home")), root, _folder: folder };
        for (path, text) in files {
            disk.write(path, text);
        }
        disk
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.root.join(path)
    }

    pub fn write(&self, path: &str, text: &str) {
        let path = self.path(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }

    pub fn project(&self) -> Project {
        Project::find(&self.places, &self.path("repo")).unwrap().unwrap()
    }

    pub fn trust(&self) {
        self.project().trust(&self.places).unwrap();
    }

    /// As a chat in the repository has it.
    pub fn config(&self) -> Config {
        Config::for_folder(&self.places, &self.path("repo")).unwrap()
    }
}
