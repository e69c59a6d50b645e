//! Changes single keys of `config.toml`, and keeps the user's comments and layout.

use std::io::{self, Write};
use std::path::Path;
use std::sync::Mutex;

use toml_edit::{DocumentMut, Item, Table, TableLike, Value};

use crate::file::TomlFile;
use crate::{Config, ConfigError, Places, private_file};

/// A dotted key and its new value. `None` removes the key.
pub struct Edit(String, Option<Value>);

impl Edit {
    pub fn new(key: impl Into<String>, value: Option<impl Into<Value>>) -> Self {
        Self(key.into(), value.map(Into::into))
    }

    pub fn list(key: &str, items: Vec<String>) -> Self {
        Self::new(key, Some(Value::from_iter(items)))
    }
}

impl Config {
    /// Applies the edits to the user's config file. It writes nothing unless the result loads.
    pub fn edit(places: &Places, edits: Vec<Edit>) -> Result<(), ConfigError> {
        static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
        let _turn = ONE_AT_A_TIME.lock();
        let mut file = TomlFile::read(&places.config_file())?;
        file.parse::<Self>()?;
        let mut document: DocumentMut =
            file.text.parse().map_err(|error: toml_edit::TomlError| file.invalid(0, error.message().to_owned()))?;
        for Edit(key, value) in edits {
            set(document.as_table_mut(), &key, value);
        }
        file.text = document.to_string();
        Self::stack(places, file, None)?;
        replace(&places.config_file(), &document.to_string()).map_err(ConfigError::io(&places.config_file()))
    }
}

fn set(table: &mut dyn TableLike, key: &str, value: Option<Value>) {
    match (key.split_once('.'), value) {
        (Some((section, rest)), value) => {
            let mut new = Table::new();
            new.set_implicit(true);
            if let Some(section) = table.entry(section).or_insert(Item::Table(new)).as_table_like_mut() {
                set(section, rest, value);
            }
        }
        (None, Some(mut value)) => {
            let slot = table.entry(key).or_insert(Item::None);
            if let Some(old) = slot.as_value() {
                *value.decor_mut() = old.decor().clone();
            }
            *slot = Item::Value(value);
        }
        (None, None) => _ = table.remove(key),
    }
}

/// Replaces a file atomically. A link is followed, since it may lead into a folder of dotfiles.
fn replace(path: &Path, text: &str) -> io::Result<()> {
    let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    path.parent().map(std::fs::create_dir_all).transpose()?;
    let next = path.with_extension("toml.new");
    let mut file = private_file().truncate(true).open(&next)?;
    file.write_all(text.as_bytes())?;
    if let Ok(old) = path.metadata() {
        file.set_permissions(old.permissions())?;
    }
    file.sync_all()?;
    std::fs::rename(next, path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_stay_and_a_bad_value_writes_nothing() {
        let home = tempfile::tempdir().unwrap();
        let places = Places::under(home.path());
        std::fs::write(places.config_file(), "# Mine\n[push]\n# Why\nfinished = true # So\nhide_content = true\n")
            .unwrap();
        let edits = vec![
            Edit::new("push.finished", Some(false)),
            Edit::new("push.hide_content", None::<bool>),
            Edit::new("panes.poll", Some(true)),
        ];
        Config::edit(&places, edits).unwrap();
        assert!(
            Config::edit(&places, vec![Edit::new("push.quiet_hours", Some("late"))])
                .unwrap_err()
                .to_string()
                .contains("22:00-07:00")
        );
        assert_eq!(
            std::fs::read_to_string(places.config_file()).unwrap(),
            "# Mine\n[push]\n# Why\nfinished = false # So\n\n[panes]\npoll = true\n"
        );
    }
}
