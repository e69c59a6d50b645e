//! The settings page for models: adding a provider, listing its models, and trying one.

use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

use async_trait::async_trait;
use perch_api::ProvidersApi;
use perch_config::{Auth, Config, ConfigError, Configs, Edit, Model, Places, create_private_dir, private_file};
use perch_llm::{Client, Request};
use perch_protocol::{NewProvider, Problem, ProblemCode, ProviderInfo, Providers, limits};
use tokio::time::timeout;
use url::Url;

const DEADLINE: Duration = Duration::from_secs(20);
const NAME_BYTES: usize = 40;

pub struct ProviderSettings {
    pub configs: Configs,
    pub llm: Client,
}

impl ProviderSettings {
    /// This page is where a broken config is mended, so it shows the files as they are and not the last good ones.
    async fn config_on_disk(&self) -> Result<Config, ConfigError> {
        self.configs.off_the_runtime(Config::load).await
    }
}

#[async_trait]
impl ProvidersApi for ProviderSettings {
    async fn list(&self) -> Result<Providers, Problem> {
        let config = self.config_on_disk().await?;
        let providers = config.providers.keys().filter_map(|name| describe(&config, name)).collect();
        Ok(Providers { providers, default_model: config.defaults.model })
    }

    async fn add(&self, provider: NewProvider) -> Result<(), Problem> {
        self.configs.off_the_runtime(move |places| write_provider(places, &provider)).await?;
        self.configs.reload().await?;
        Ok(())
    }

    async fn remove(&self, provider: &str) -> Result<(), Problem> {
        let name = provider.to_owned();
        self.configs.off_the_runtime(move |places| remove_provider(places, &name)).await?;
        self.configs.reload().await?;
        if self.config_on_disk().await?.providers.contains_key(provider) {
            let remedy = "This provider is set up by its key's variable. Start Perch without that to remove it.";
            return Err(ProblemCode::Conflict.because(remedy));
        }
        Ok(())
    }

    async fn models(&self, provider: &str) -> Result<Vec<String>, Problem> {
        let model = any_model_of(&self.config_on_disk().await?, provider)?;
        let listed = timeout(DEADLINE, self.llm.list_models(&model)).await;
        let listed = listed.map_err(|_| ProblemCode::Unavailable.because("The provider gave no list in time."))?;
        let ids = listed.map_err(|error| ProblemCode::Unavailable.because(error))?;
        Ok(ids.iter().take(limits::CHOICES).map(|id| format!("{provider}:{id}")).collect())
    }

    async fn test(&self, name: &str) -> Result<String, Problem> {
        let model = self.config_on_disk().await?.model(name)?;
        try_model(&self.llm, &model).await
    }
}

/// Asks for a few tokens, since only that proves the address, the key and the name.
pub(crate) async fn try_model(llm: &Client, model: &Model) -> Result<String, Problem> {
    let request = Request { max_output_tokens: Some(16), ..Request::single("", "Say OK.") };
    let name = &model.name;
    let failure = match timeout(DEADLINE, llm.complete(model, &request)).await {
        Ok(Ok(_)) => return Ok(format!("{name} answers")),
        Ok(Err(error)) => format!("{name}: {error}"),
        Err(_) => {
            format!("{name} gave no answer in {} seconds. If it is still loading, try again.", DEADLINE.as_secs())
        }
    };
    Err(ProblemCode::Unavailable.because(failure))
}

/// Any name will do to learn the provider's address and key.
fn any_model_of(config: &Config, provider: &str) -> Result<Model, ConfigError> {
    config.model(&format!("{provider}:any"))
}

fn describe(config: &Config, provider: &str) -> Option<ProviderInfo> {
    let model = any_model_of(config, provider).ok()?;
    let key_source = match model.auth {
        None => "No key".to_owned(),
        Some(Auth::Env(variable)) if Auth::is_variable_name(&variable) => format!("Key from ${variable}"),
        // People paste the key itself there, and it must not reach the browser.
        Some(Auth::Env(_)) => "Key from a variable".to_owned(),
        Some(Auth::Command(_)) => "Key from a command".to_owned(),
        Some(Auth::File(_)) => "Key from a file".to_owned(),
    };
    let origin = model.base_url.origin().ascii_serialization();
    Some(ProviderInfo { name: provider.to_owned(), api: model.api, origin, key_source })
}

/// A pasted key goes into the data folder, and never into the config.
fn write_provider(places: &Places, provider: &NewProvider) -> Result<(), Problem> {
    let name = provider.name.trim();
    let key = provider.key.trim();
    check(name, key)?;
    // The whole address may hold a secret, so a browser never has it to send back.
    let old_url = any_model_of(&Config::load(places)?, name).map(|old| old.base_url.to_string()).unwrap_or_default();
    let base_url = Some(provider.base_url.trim()).filter(|given| !given.is_empty()).unwrap_or(&old_url);

    let mut edits = vec![
        Edit::new(format!("providers.{name}.api"), Some(provider.api.word())),
        Edit::new(format!("providers.{name}.base_url"), Some(base_url)),
    ];
    // A key must not follow its provider's name to another server.
    let keeps_old_key = key.is_empty() && is_same_server(&Config::load(places)?, name, base_url);
    if !keeps_old_key {
        edits.push(Edit::new(format!("auth.{name}"), None::<bool>));
    }
    if let Some(variable) = key.strip_prefix('$') {
        edits.push(Edit::new(format!("auth.{name}.env"), Some(variable)));
        return Ok(Config::edit(places, edits)?);
    }
    if key.is_empty() {
        return Ok(Config::edit(places, edits)?);
    }

    let folder = places.data.join("keys");
    edits.push(Edit::new(format!("auth.{name}.file"), Some(folder.join(name).display().to_string())));
    Config::edit(places, edits)?;
    write_key(&folder, name, key)
        .map_err(|error| ProblemCode::Internal.because(format!("Cannot store the key: {error}")))
}

fn remove_provider(places: &Places, name: &str) -> Result<(), Problem> {
    check(name, "")?;
    let config = Config::load(places)?;
    let is_its = |model: &String| config.model(model).is_ok_and(|model| model.name.starts_with(&format!("{name}:")));
    let mut keys = vec![format!("providers.{name}"), format!("auth.{name}")];
    let choices = [
        ("defaults.model", &config.defaults.model),
        ("compaction.model", &config.compaction.model),
        ("panes.model", &config.panes.model),
    ];
    keys.extend(
        choices.iter().filter(|(_, model)| model.as_ref().is_some_and(is_its)).map(|(key, _)| (*key).to_owned()),
    );
    let mut edits: Vec<Edit> = keys.into_iter().map(|key| Edit::new(key, None::<bool>)).collect();
    let fallback = &config.defaults.fallback;
    if fallback.iter().any(is_its) {
        edits.push(Edit::list("defaults.fallback", fallback.iter().filter(|model| !is_its(model)).cloned().collect()));
    }
    Config::edit(places, edits)?;
    match std::fs::remove_file(places.data.join("keys").join(name)) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => {
            Err(ProblemCode::Internal.because(format!("Cannot delete its key: {error}")))
        }
        _ => Ok(()),
    }
}

fn check(name: &str, key: &str) -> Result<(), Problem> {
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    if name.is_empty() || name.len() > NAME_BYTES || !is_plain {
        return Err(ProblemCode::BadRequest.because("A provider's name has up to 40 letters, digits, `-` and `_`."));
    }
    if key.len() > limits::NOTICE_BYTES {
        return Err(ProblemCode::TooLarge.because("The key is longer than 16 KiB."));
    }
    Ok(())
}

fn is_same_server(config: &Config, provider: &str, base_url: &str) -> bool {
    let Ok(old) = any_model_of(config, provider) else { return false };
    Url::parse(base_url).is_ok_and(|new| new.origin() == old.base_url.origin())
}

fn write_key(folder: &Path, name: &str, key: &str) -> io::Result<()> {
    create_private_dir(folder)?;
    private_file().truncate(true).open(folder.join(name))?.write_all(key.as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_pasted_key_stays_out_of_the_config_and_does_not_follow_its_name_to_another_server() {
        let home = tempfile::tempdir().unwrap();
        let places = Places::under(home.path());
        let settings = ProviderSettings { configs: Configs::unread(&places), llm: Client::default() };
        let key_source_after = async |base_url: &str, key: &str| {
            let provider = NewProvider {
                name: "own".into(),
                base_url: base_url.into(),
                key: key.into(),
                ..NewProvider::default()
            };
            settings.add(provider).await.unwrap();
            let providers = settings.list().await.unwrap().providers;
            providers.into_iter().find(|provider| provider.name == "own").unwrap().key_source
        };

        assert_eq!(key_source_after("https://a.example/v1", "pasted-key").await, "Key from a file");
        assert!(!std::fs::read_to_string(places.config_file()).unwrap().contains("pasted-key"));
        assert_eq!(key_source_after("https://a.example/v2", "").await, "Key from a file");
        assert_eq!(key_source_after("https://b.example/v1", "").await, "No key");
        assert_eq!(key_source_after("https://b.example/v1", "$OWN_KEY").await, "Key from $OWN_KEY");
        assert_eq!(key_source_after("", "pasted-key").await, "Key from a file");

        Config::edit(&places, vec![Edit::new("defaults.model", Some("own:a"))]).unwrap();
        settings.remove("own").await.unwrap();
        assert!(!std::fs::read_to_string(places.config_file()).unwrap().contains("own"));
        assert!(!places.data.join("keys/own").exists());
    }
}
