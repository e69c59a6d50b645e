//! A model for Perch's own agent, with a key that a service can reach.

use std::collections::BTreeMap;

use perch_api::ProvidersApi;
use perch_config::{Auth, Config, Configs, USUAL_PROVIDERS};
use perch_protocol::{Api, NewProvider};
use perch_setup::ProviderSettings;

use super::Guide;
use crate::machine::variable;
use crate::{InstallError, Result};

const OWN_SERVER: &str = "local";

/// Gives the name of the variable for each provider that has its key from one that is set here.
pub fn keys_in_variables(config: &Config) -> BTreeMap<String, String> {
    let in_a_variable = |(provider, auth): (&String, &Auth)| match auth {
        Auth::Env(name) if variable(name).is_some() => Some((provider.clone(), name.clone())),
        _ => None,
    };
    config.auth.iter().filter_map(in_a_variable).collect()
}

impl Guide<'_> {
    pub(super) async fn model(&mut self) -> Result<()> {
        let config = Config::load(self.places)?;
        for (provider, name) in keys_in_variables(&config) {
            self.store_key_from(&config, provider, &name).await?;
        }
        if let Some(model) = &config.defaults.model {
            return self.say(&format!("Chats use {model}. `perch doctor` tries it."));
        }

        self.say("Panes and the inbox need no model. Perch's own agent does.")?;
        let names = USUAL_PROVIDERS.map(|[name, ..]| name).join(", ");
        let question = format!("Type one of {names}, or the address of a local server. Return passes over this:");
        while let Some(answer) = self.ask_for(&question)? {
            if ["n", "no"].contains(&&*answer.to_lowercase()) {
                break;
            }
            if answer.contains("://") {
                return self.add_own_server(answer).await;
            }
            if let Some(usual) = USUAL_PROVIDERS.into_iter().find(|[name, ..]| answer.eq_ignore_ascii_case(name)) {
                return self.add_usual_provider(usual).await;
            }
            self.say(
                "That is none of those names. An address looks like http://127.0.0.1:11434/v1, which is Ollama's.",
            )?;
        }
        self.say("You can add one later, in Settings › Models.")
    }

    async fn store_key_from(&mut self, config: &Config, provider: String, name: &str) -> Result<()> {
        let Ok(model) = config.model(&format!("{provider}:any")) else { return Ok(()) };
        self.say(&format!("A service does not have your shell's ${name}."))?;
        let key = variable(name).unwrap_or_default();
        let new = NewProvider { name: provider.clone(), api: model.api, base_url: model.base_url.into(), key };
        if !self.offer_provider(new).await? {
            return self
                .say(&format!("Then {provider}'s models will work only where you start Perch from your shell."));
        }
        // The default may have come with the variable, and must outlast it.
        if let Some(model) = config.defaults.model.clone().filter(|_| self.has_no_default()) {
            self.offer(
                "The service needs to be told which model to use.",
                vec![self.setting("defaults.model", model)],
            )?;
        }
        Ok(())
    }

    fn has_no_default(&self) -> bool {
        Config::load(self.places).is_ok_and(|config| config.defaults.model.is_none())
    }

    async fn add_usual_provider(&mut self, [name, api, base_url, _, model]: [&str; 5]) -> Result<()> {
        let Some(key) = self.user.ask_in_secret("Paste its key, which is not shown:")?.filter(|key| !key.is_empty())
        else {
            return Ok(());
        };
        let api = Api::ALL.iter().copied().find(|known| known.word() == api).unwrap_or(Api::OpenaiChat);
        let provider = NewProvider { name: name.to_owned(), api, base_url: base_url.to_owned(), key };
        if self.offer_provider(provider).await? {
            self.choose(format!("{name}:{model}")).await?;
        }
        Ok(())
    }

    async fn add_own_server(&mut self, base_url: String) -> Result<()> {
        let provider = NewProvider { name: OWN_SERVER.to_owned(), api: Api::OpenaiChat, base_url, key: String::new() };
        if !self.offer_provider(provider).await? {
            return Ok(());
        }
        let models = self.providers().models(OWN_SERVER).await?;
        let none = || InstallError::Obstacle("That server lists no model. Load one there.".to_owned());
        let mut chosen = models.first().ok_or_else(none)?.clone();
        let question = format!("It has {}. Which one? Return takes the first:", models.join(", "));
        while models.len() > 1
            && let Some(answer) = self.ask_for(&question)?
        {
            if let Some(named) =
                models.iter().find(|model| [answer.clone(), format!("{OWN_SERVER}:{answer}")].contains(model))
            {
                chosen = named.clone();
                break;
            }
            self.say("That is none of them.")?;
        }
        self.choose(chosen).await
    }

    /// Returns whether the provider was added. Its key is never shown.
    async fn offer_provider(&mut self, provider: NewProvider) -> Result<bool> {
        let NewProvider { name, base_url, key, .. } = &provider;
        let config_file = self.places.config_file();
        self.say(&format!("  Set in {}: the provider {name}, at {base_url}", config_file.display()))?;
        if !key.is_empty() {
            let file = self.places.data.join("keys").join(name);
            self.say(&format!("  Write its key to {}, which only you can read", file.display()))?;
        }
        if !self.agrees()? {
            return Ok(false);
        }
        self.places.prepare()?;
        self.places.write_first_config();
        self.providers().add(provider).await?;
        Ok(true)
    }

    /// A model that does not answer is not made the default, so that this step is offered again.
    async fn choose(&mut self, model: String) -> Result<()> {
        let answers = self.providers().test(&model).await?;
        self.offer(&format!("{answers}."), vec![self.setting("defaults.model", model)]).map(drop)
    }

    fn providers(&self) -> ProviderSettings {
        ProviderSettings { configs: Configs::unread(self.places), llm: perch_llm::Client::default() }
    }
}
