//! Merges the four layers of the config, and remembers where each value came from.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use serde::de::DeserializeOwned;
use toml::{Table, Value};

use crate::file::TomlFile;
use crate::models::Catalogue;
use crate::{Config, ConfigError, Places, Project, Trust};

/// A project cannot set these sections.
const USER_ONLY: [&str; 7] = ["server", "panes", "hosts", "launchers", "push", "schedules", "voice"];
/// A later layer adds to these lists, so that it cannot lift what an earlier one forbids.
const CUMULATIVE: [&str; 7] = [
    "extensions.paths",
    "extensions.rocks",
    "extensions.deny",
    "extensions.deny_tools",
    "permissions.allow",
    "permissions.deny",
    "permissions.hide",
];

/// Providers that need no section: name, format, address, the key's variable, and a model.
pub const USUAL_PROVIDERS: [[&str; 5]; 4] = [
    ["anthropic", "anthropic", "https://api.anthropic.com/v1", "ANTHROPIC_API_KEY", "sonnet"],
    ["openai", "openai-responses", "https://api.openai.com/v1", "OPENAI_API_KEY", "gpt"],
    ["gemini", "gemini", "https://generativelanguage.googleapis.com/v1beta", "GEMINI_API_KEY", "flash"],
    ["openrouter", "openai-chat", "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY", "auto"],
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layer {
    BuiltIn,
    User,
    Project,
    Local,
}

impl fmt::Display for Layer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::BuiltIn => "built-in",
            Self::User => "user",
            Self::Project => "project",
            Self::Local => "local",
        })
    }
}

/// A value as TOML, and the last layer that set it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Shown {
    pub value: String,
    pub layer: Layer,
}

impl Config {
    /// Loads the built-in layer and the user's.
    pub fn load(places: &Places) -> Result<Self, ConfigError> {
        Self::stack(places, TomlFile::read(&places.config_file())?, None)
    }

    /// Loads all four layers, as a chat in `folder` has them. Those of a project count only once it is trusted.
    pub fn for_folder(places: &Places, folder: &Path) -> Result<Self, ConfigError> {
        Self::stack(places, TomlFile::read(&places.config_file())?, Project::find(places, folder)?)
    }

    /// Gives the built-in layer alone, as if there were no files.
    pub fn built_in(places: &Places) -> Result<Self, ConfigError> {
        let mut merged = Merged::default();
        merged.add::<Self>(Layer::BuiltIn, &built_in(include_str!("../data/built-in.toml")))?;
        Ok(Self { places: places.clone(), ..merged.finish(&places.config_file())? })
    }

    pub(crate) fn stack(places: &Places, user: TomlFile, project: Option<Project>) -> Result<Self, ConfigError> {
        let trusted = project.as_ref().filter(|project| project.trust == Trust::Trusted);
        let mut files = vec![(Layer::BuiltIn, built_in(include_str!("../data/built-in.toml"))), (Layer::User, user)];
        let mut model_files =
            vec![built_in(include_str!("../data/models.toml")), TomlFile::read(&places.models_file())?];
        if let Some(project) = trusted {
            files.push((Layer::Project, project.toml("config.toml")?));
            files.push((Layer::Local, project.toml("config.local.toml")?));
            model_files.push(project.toml("models.toml")?);
        }

        let mut merged = Merged::default();
        let mut models = Merged::default();
        files.iter().try_for_each(|(layer, file)| merged.add::<Self>(*layer, file))?;
        merged.add_usual_providers();
        model_files.iter().try_for_each(|file| models.add::<Catalogue>(Layer::User, file))?;
        let config = Self {
            places: places.clone(),
            catalogue: models.finish(&places.models_file())?,
            values: std::mem::take(&mut merged.values),
            ignored: std::mem::take(&mut merged.ignored),
            project,
            ..merged.finish(&places.config_file())?
        };
        match config.first_fault() {
            None => Ok(config),
            Some((key, cause)) => Err(files
                .iter()
                .rev()
                .find_map(|(_, file)| file.blame(&key, &cause))
                .unwrap_or_else(|| ConfigError::invalid(&places.config_file(), 1, cause))),
        }
    }
}

fn built_in(text: &str) -> TomlFile {
    TomlFile { path: "(built-in)".into(), text: text.to_owned() }
}

#[derive(Default)]
struct Merged {
    table: Table,
    values: BTreeMap<String, Shown>,
    ignored: Vec<String>,
}

impl Merged {
    /// The file is first read as a `T` by itself, so that a mistake is named with its own file and line.
    fn add<T: DeserializeOwned>(&mut self, layer: Layer, file: &TomlFile) -> Result<(), ConfigError> {
        if layer != Layer::BuiltIn {
            file.parse::<T>()?;
        }
        let mut table: Table = file.parse()?;
        if matches!(layer, Layer::Project | Layer::Local) {
            let mut remove_switch =
                |name: &&str| table.get_mut("mcp").and_then(|mcp| mcp.as_table_mut()?.remove(*name)).is_some();
            let switches: Vec<&str> = ["allow_send", "allow_tasks"].into_iter().filter(&mut remove_switch).collect();
            let sections = USER_ONLY.into_iter().filter(|section| table.remove(*section).is_some());
            let switches = switches.into_iter().map(|name| format!("`mcp.{name}`"));
            for what in sections.map(|section| format!("[{section}]")).chain(switches) {
                self.ignored
                    .push(format!("{what} in {} is ignored: only the user's config can set it.", file.path.display()));
            }
        }
        if layer == Layer::User && table.remove("tasks").is_some() {
            let remedy = "it belongs in a project's .perch/config.toml";
            self.ignored.push(format!("[tasks] in {} is ignored: {remedy}.", file.path.display()));
        }
        if let Some(Value::Array(paths)) = table.get_mut("extensions").and_then(|section| section.get_mut("paths")) {
            for path in paths {
                let resolved = crate::extensions::resolve_path(&file.path, path.as_str().unwrap_or_default());
                *path = resolved.to_string_lossy().as_ref().into();
            }
        }
        merge(&mut self.table, table, "", layer, &mut self.values);
        Ok(())
    }

    /// Adds the usual providers for which there is a key. One that the user has defined is left alone, or the key would
    /// go to their address unasked.
    fn add_usual_providers(&mut self) {
        for [name, api, base_url, variable, model] in USUAL_PROVIDERS {
            let has = |section: &str, key: &str| self.table.get(section).is_some_and(|table| table.get(key).is_some());
            let has_key = std::env::var_os(variable).is_some_and(|key| !key.is_empty());
            if has("providers", name) || !(has_key || has("auth", name)) {
                continue;
            }
            let mut text = format!("providers.{name} = {{ api = {api:?}, base_url = {base_url:?} }}\n");
            if !has("auth", name) {
                text += &format!("auth.{name}.env = {variable:?}\n");
            }
            if !has("defaults", "model") {
                text += &format!("defaults.model = \"{name}:{model}\"\n");
            }
            merge(&mut self.table, text.parse().unwrap_or_default(), "", Layer::BuiltIn, &mut self.values);
        }
    }

    fn finish<T: DeserializeOwned>(self, path: &Path) -> Result<T, ConfigError> {
        self.table.try_into().map_err(|error| ConfigError::invalid(path, 1, error.message()))
    }
}

fn merge(into: &mut Table, from: Table, prefix: &str, layer: Layer, values: &mut BTreeMap<String, Shown>) {
    for (name, value) in from {
        let key = format!("{prefix}{name}");
        // A key has one source, so a later layer's replaces an earlier one's.
        if prefix == "auth." {
            into.remove(&name);
            values.retain(|known, _| !known.starts_with(&format!("{key}.")));
        }
        let value = match (into.remove(&name), value) {
            (old, Value::Table(new)) => {
                let mut table = if let Some(Value::Table(old)) = old { old } else { Table::new() };
                merge(&mut table, new, &format!("{key}."), layer, values);
                into.insert(name, table.into());
                continue;
            }
            (Some(Value::Array(old)), Value::Array(new)) if CUMULATIVE.contains(&key.as_str()) => {
                [old, new].concat().into()
            }
            (_, value) => value,
        };
        // A command's arguments may hold a secret, and a variable's name may be one, pasted by mistake.
        let shown = match (&value, key.starts_with("auth.")) {
            (Value::Array(argv), true) => format!("[{}, …]", argv.first().map(Value::to_string).unwrap_or_default()),
            (Value::String(text), true) if name == "env" && !crate::Auth::is_variable_name(text) => "\"…\"".to_owned(),
            _ if may_hold_a_servers_key(&key) => "…".to_owned(),
            _ => value.to_string(),
        };
        values.insert(key, Shown { value: shown, layer });
        into.insert(name, value);
    }
}

fn may_hold_a_servers_key(key: &str) -> bool {
    let field = key.strip_prefix("mcp.servers.").and_then(|rest| rest.split('.').nth(1));
    matches!(field, Some("args" | "env" | "headers" | "url"))
}
