//! Finds the user's and the project's files: extensions here, and profiles and workflows through [`Config::discover`].

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::file::{Files, read_tree, stem, text_of};
use crate::{Config, ConfigError, expand_home};

/// What loaded, and a message for each file that did not.
#[derive(Clone, Debug)]
pub struct Found<T> {
    pub items: Vec<T>,
    pub problems: Vec<String>,
    /// This holds the problem of each name whose file has failed, by that name in lower case.
    pub(crate) broken: BTreeMap<String, String>,
}

impl<T> Default for Found<T> {
    fn default() -> Self {
        Self { items: Vec::new(), problems: Vec::new(), broken: BTreeMap::new() }
    }
}

impl<T> Found<T> {
    pub(crate) fn problem_of(&self, name: &str) -> Option<&String> {
        self.broken.get(&name.to_lowercase())
    }

    fn add_problem(&mut self, error: &ConfigError) {
        for name in error.names_affected() {
            self.broken.entry(name.to_lowercase()).or_insert_with(|| error.to_string());
        }
        self.problems.push(error.to_string());
    }
}

/// One Lua file, under the name that `require` knows it by.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct ExtensionSource {
    pub module: String,
    pub path: String,
    pub text: String,
    /// Whether it is an extension, and not only a module of one.
    pub is_entry: bool,
}

impl Config {
    /// `NAME.lua` and `NAME/init.lua` are extensions. Other files in `NAME/` are the modules `NAME.*`.
    pub fn extension_sources(&self) -> Found<ExtensionSource> {
        let mut found = Found::default();
        let named = self.extensions.paths.iter().map(PathBuf::from);
        for missing in named.clone().filter(|path| !path.exists()) {
            found.problems.push(format!("`extensions.paths` names {}, which does not exist.", missing.display()));
        }
        for folder in self.folders("extensions").into_iter().chain(named) {
            let files = self.files_under(&folder, "lua", &mut found);
            let is_one = files.contains_key(&folder) || files.contains_key(&folder.join("init.lua"));
            let base = if is_one { folder.parent().unwrap_or(&folder) } else { folder.as_path() };
            for (path, bytes) in files {
                match text_of(&path, &bytes) {
                    Ok(text) => {
                        let module = module_name(path.strip_prefix(base).unwrap_or(&path));
                        // The project's module comes later, and replaces the user's of the same name.
                        found.items.retain(|earlier: &ExtensionSource| earlier.module != module);
                        let is_entry = !module.contains('/');
                        found.items.push(ExtensionSource { is_entry, module, path: path.display().to_string(), text });
                    }
                    Err(error) => found.add_problem(&error),
                }
            }
        }
        found.items.iter_mut().for_each(|source| source.module = source.module.replace('/', "."));
        found
    }

    /// Reads the user's files of a kind, and then the project's. Of two with one name, the later stays.
    pub(crate) fn discover<T>(
        &self,
        (folder, extension): (&str, &str),
        mut found: Found<T>,
        read: impl Fn(&Path, &str) -> Result<T, ConfigError>,
        name: impl Fn(&T) -> &str,
    ) -> Found<T> {
        for folder in self.folders(folder) {
            for (path, bytes) in self.files_under(&folder, extension, &mut found) {
                match text_of(&path, &bytes).and_then(|text| read(&path, &text)) {
                    Ok(item) => {
                        found.items.retain(|earlier| name(earlier) != name(&item));
                        found.items.push(item);
                    }
                    Err(error) => found.add_problem(&error),
                }
            }
        }
        found
    }

    fn folders(&self, name: &str) -> Vec<PathBuf> {
        let homes =
            std::iter::once(self.places.config.clone()).chain(self.trusted_project().map(|project| project.folder()));
        homes.map(|home| home.join(name)).collect()
    }

    /// A project's files come from what was trusted, never from the disk again.
    fn files_under<T>(&self, folder: &Path, extension: &str, found: &mut Found<T>) -> Files {
        let project = self.trusted_project();
        let mut files = project.map(|project| project.files_under(folder, extension)).unwrap_or_default();
        if files.is_empty()
            && !project.is_some_and(|project| folder.starts_with(project.folder()))
            && let Err(error) = read_tree(folder, extension, &mut files)
        {
            found.add_problem(&error);
        }
        files
    }
}

/// Names a module by its path. The parts are joined with slashes, since a file's own name may have dots.
fn module_name(relative: &Path) -> String {
    let folder = relative.parent().unwrap_or(relative).to_string_lossy();
    match (folder.is_empty(), stem(relative)) {
        (true, name) => name,
        (false, name) if name == "init" => folder.into_owned(),
        (false, name) => format!("{folder}/{name}"),
    }
}

/// A relative path starts from the config file's folder.
pub(crate) fn resolve_path(config_file: &Path, path: &str) -> PathBuf {
    let path = config_file.parent().unwrap_or(config_file).join(expand_home(path));
    path.canonicalize().unwrap_or(path)
}
