//! A project's `.perch/`, which can run code and redirect keys, and so counts only once it is trusted.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use perch_protocol::Recipe;
use sha2::{Digest, Sha256};

use crate::file::{Files, TomlFile, read_bytes, read_tree};
use crate::{ConfigError, Places, create_private_dir, extensions, private_file, recipe_in};

const FOLDER: &str = ".perch";
const CONFIGS: [&str; 2] = ["config.toml", "config.local.toml"];

/// The files as they were read once, so that what was trusted is what runs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Project {
    pub root: PathBuf,
    pub trust: Trust,
    pub digest: String,
    pub(crate) files: Arc<Files>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trust {
    Trusted,
    Unknown,
    /// It was trusted, and has changed since.
    Changed,
}

impl Project {
    /// The nearest folder at or above `folder` that has `.perch` or `.git`, or has been trusted; or else `folder` itself.
    pub fn root_of<'a>(places: &Places, folder: &'a Path) -> &'a Path {
        let is_own = |path: PathBuf| {
            [&places.config, &places.data].iter().any(|own| own.canonicalize().is_ok_and(|own| own == path))
        };
        let is_root = |root: &&Path| {
            root.join(".git").exists()
                || record(places, root).exists()
                || root.join(FOLDER).is_dir() && !is_own(root.join(FOLDER))
        };
        folder.ancestors().find(is_root).unwrap_or(folder)
    }

    /// Reads the project that `folder` is in. Returns `None` if it has nothing for Perch.
    pub fn find(places: &Places, folder: &Path) -> Result<Option<Self>, ConfigError> {
        let root = Self::root_of(places, folder).to_owned();
        let home = root.join(FOLDER);
        let known = read_bytes(&record(places, &root))?;
        if !home.is_dir() && known.is_none() || home == places.config {
            return Ok(None);
        }
        let mut files = Files::new();
        for path in CONFIGS.into_iter().chain(["models.toml"]).map(|name| home.join(name)) {
            files.extend(read_bytes(&path)?.map(|bytes| (path, bytes)));
        }
        for (name, extension) in [("extensions", "lua"), ("agents", "md"), ("workflows", "toml")] {
            read_tree(&home.join(name), extension, &mut files)?;
        }
        // Code that its config points at is its code too.
        for path in
            CONFIGS.map(|name| home.join(name)).iter().flat_map(|config| paths_in(config, &files)).collect::<Vec<_>>()
        {
            read_tree(&path, "lua", &mut files)?;
        }
        if files.is_empty() && known.is_none() {
            return Ok(None);
        }
        let digest = digest(files.iter().flat_map(|(path, bytes)| [path.as_os_str().as_encoded_bytes(), bytes]));
        let trust = match known {
            Some(known) if known == digest.as_bytes() => Trust::Trusted,
            Some(_) => Trust::Changed,
            None => Trust::Unknown,
        };
        Ok(Some(Self { root, trust, digest, files: Arc::new(files) }))
    }

    /// Trusts the files as they were read, and no later version of them.
    pub fn trust(&self, places: &Places) -> Result<(), ConfigError> {
        let path = record(places, &self.root);
        let write = || {
            create_private_dir(&places.data)?;
            path.parent().map(create_private_dir).transpose()?;
            private_file().truncate(true).open(&path)?.write_all(self.digest.as_bytes())
        };
        write().map_err(ConfigError::io(&path))
    }

    pub fn distrust(&self, places: &Places) -> Result<(), ConfigError> {
        let path = record(places, &self.root);
        if self.trust == Trust::Unknown { Ok(()) } else { std::fs::remove_file(&path).map_err(ConfigError::io(&path)) }
    }

    pub fn folder(&self) -> PathBuf {
        self.root.join(FOLDER)
    }

    /// Lists the files that trusting the project covers, one on each line.
    pub fn listing(&self) -> String {
        let names = self.files.keys().map(|path| path.strip_prefix(&self.root).unwrap_or(path).display().to_string());
        names.collect::<Vec<_>>().join("\n")
    }

    /// Gives its `[tasks]`, as they were read.
    pub fn recipe(&self) -> Result<Option<Recipe>, ConfigError> {
        let paths = CONFIGS.map(|name| self.folder().join(name));
        let files = paths.iter().filter_map(|path| Some((path.as_path(), self.files.get(path)?.as_slice())));
        recipe_in(&files.collect::<Vec<_>>())
    }

    pub(crate) fn toml(&self, name: &str) -> Result<TomlFile, ConfigError> {
        let path = self.folder().join(name);
        TomlFile::new(&path, self.files.get(&path).map_or(&[], Vec::as_slice))
    }

    pub(crate) fn files_under(&self, folder: &Path, extension: &str) -> Files {
        let is_wanted = |path: &Path| {
            path.starts_with(folder) && path.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension))
        };
        self.files
            .iter()
            .filter(|(path, _)| is_wanted(path))
            .map(|(path, bytes)| (path.clone(), bytes.clone()))
            .collect()
    }
}

/// Returns the `extensions.paths` of a config file. A file that does not parse names none, and is refused once it is
/// trusted.
fn paths_in(config: &Path, files: &Files) -> Vec<PathBuf> {
    let table = files.get(config).and_then(|bytes| TomlFile::new(config, bytes).ok()?.parse::<toml::Table>().ok());
    let paths = table.as_ref().and_then(|table| table.get("extensions")?.get("paths")?.as_array());
    paths.into_iter().flatten().filter_map(|path| Some(extensions::resolve_path(config, path.as_str()?))).collect()
}

fn record(places: &Places, root: &Path) -> PathBuf {
    places.data.join("trusted").join(digest([root.as_os_str().as_encoded_bytes()]))
}

fn digest<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> String {
    let hash = parts
        .into_iter()
        .fold(Sha256::new(), |hash, part| hash.chain_update(part.len().to_le_bytes()).chain_update(part));
    format!("{:x}", hash.finalize())
}
