//! The settings page for models: adding a provider, listing its models, and trying one.

use std::io::Write;
use std::time::Duration;

use perch_config::{Auth, Config, Edit, Model, create_private_dir, private_file};
use perch_llm::{Client, Request};
use perch_protocol::{NewProvider, Problem, ProblemCode, ProviderInfo, Providers, limits};
use url::Url;

use crate::Hub;

const DEADLINE: Duration = Duration::from_secs(20);

impl Hub {
    pub fn providers(&self) -> Result<Providers, Problem> {
        let config = Config::load(&self.0.places)?;
        let info = |name: &String| {
            let model = config.model(&format!("{name}:any")).ok()?;
            let key_source = match model.auth {
                None => "No key".to_owned(),
                Some(Auth::Env(variable)) if Auth::is_variable_name(&variable) => format!("Key from ${variable}"),
                Some(Auth::Env(_)) => "Key from a variable".to_owned(),
                Some(Auth::Command(_)) => "Key from a command".to_owned(),
                Some(Auth::File(_)) => "Key from a file".to_owned(),
            };
            Some(ProviderInfo {
                name: name.clone(),
                api: model.api,
                origin: model.base_url.origin().ascii_serialization(),
                key_source,
            })
        };
        Ok(Providers {
            providers: config.providers.keys().filter_map(info).collect(),
            default_model: config.defaults.model.clone(),
        })
    }

    /// Replaces one of the same name. A pasted key goes into the data folder, never into the config.
    pub fn add_provider(&self, NewProvider { name, api, base_url, key }: NewProvider) -> Result<(), Problem> {
        let (name, key) = (name.trim(), key.trim());
        if !(1..=40).contains(&name.len())
            || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
        {
            return Err(ProblemCode::BadRequest.because("A provider's name has up to 40 letters, digits, `-` and `_`."));
        }
        if key.len() > limits::NOTICE_BYTES {
            return Err(ProblemCode::TooLarge.because("The key is longer than 16 KiB."));
        }
        let (folder, variable) = (self.0.places.data.join("keys"), key.strip_prefix('$'));
        let file = Some(folder.join(name)).filter(|_| variable.is_none() && !key.is_empty());
        let mut edits = vec![
            Edit::new(format!("providers.{name}.api"), Some(api.word())),
            Edit::new(format!("providers.{name}.base_url"), Some(base_url.trim())),
        ];
        // A key must not follow its provider's name to another server.
        let old = Config::load(&self.0.places)?.model(&format!("{name}:any")).ok();
        let is_same_server =
            old.zip(Url::parse(base_url.trim()).ok()).is_some_and(|(old, new)| old.base_url.origin() == new.origin());
        if !key.is_empty() || !is_same_server {
            edits.push(Edit::new(format!("auth.{name}"), None::<bool>));
        }
        edits.extend(variable.map(|variable| Edit::new(format!("auth.{name}.env"), Some(variable))));
        edits
            .extend(file.as_ref().map(|file| Edit::new(format!("auth.{name}.file"), Some(file.display().to_string()))));
        Config::edit(&self.0.places, edits)?;
        if let Some(file) = file {
            let written = create_private_dir(&folder)
                .and_then(|()| private_file().truncate(true).open(file)?.write_all(key.as_bytes()));
            written.map_err(|error| ProblemCode::Internal.because(format!("Cannot store the key: {error}")))?;
        }
        self.reload_config();
        Ok(())
    }

    /// As `provider:id`.
    pub async fn list_models(&self, provider: &str) -> Result<Vec<String>, Problem> {
        list_models(&Config::load(&self.0.places)?, provider, DEADLINE).await
    }

    pub async fn test_model(&self, name: &str) -> Result<String, Problem> {
        try_model(&Config::load(&self.0.places)?.model(name)?)
            .await
            .map_err(|cause| ProblemCode::Unavailable.because(cause))
    }
}

pub(crate) async fn list_models(config: &Config, provider: &str, deadline: Duration) -> Result<Vec<String>, Problem> {
    let listed =
        tokio::time::timeout(deadline, Client::default().list_models(&config.model(&format!("{provider}:any"))?)).await;
    let ids = listed.map_err(|_| ProblemCode::Unavailable.because("The provider gave no list in time."))?;
    let ids = ids.map_err(|error| ProblemCode::Unavailable.because(error))?;
    Ok(ids.iter().take(limits::CHOICES).map(|id| format!("{provider}:{id}")).collect())
}

/// Asks for a few tokens, since only that proves the address, the key and the name.
pub(crate) async fn try_model(model: &Model) -> Result<String, String> {
    let request = Request { max_output_tokens: Some(16), ..Request::single("", "Say OK.") };
    match tokio::time::timeout(DEADLINE, Client::default().complete(model, &request)).await {
        Ok(Ok(_)) => Ok(format!("{} answers", model.name)),
        Ok(Err(error)) => Err(format!("{}: {error}", model.name)),
        Err(_) => Err(format!(
            "{} gave no answer in {} seconds. If it is still loading, try again.",
            model.name,
            DEADLINE.as_secs()
        )),
    }
}
