//! The topics of the settings pages, which `perch-access` and `perch-setup` answer for.

use async_trait::async_trait;
use perch_protocol::{Device, DeviceId, NewProvider, Pairing, Providers, Setting, Setup, VoiceChange, VoiceSetup};

use crate::Result;

#[async_trait]
pub trait DevicesApi: Send + Sync {
    async fn list(&self) -> Result<Vec<Device>>;

    /// Makes an invitation for one more device, with a link that starts with `base_url`.
    async fn offer_pairing(&self, base_url: &str) -> Result<Pairing>;

    async fn revoke(&self, device: &DeviceId) -> Result<()>;
}

#[async_trait]
pub trait SettingsApi: Send + Sync {
    async fn get(&self) -> Result<Setup>;

    async fn change(&self, setting: Setting) -> Result<()>;
}

#[async_trait]
pub trait ProvidersApi: Send + Sync {
    async fn list(&self) -> Result<Providers>;

    /// Replaces a provider of the same name.
    async fn add(&self, provider: NewProvider) -> Result<()>;

    /// Takes a provider out of the config, with its stored key and the settings that name its models.
    async fn remove(&self, provider: &str) -> Result<()>;

    /// Asks the provider for its models, and names each as `provider:id`.
    async fn models(&self, provider: &str) -> Result<Vec<String>>;

    /// Returns a sentence that says that the model answers.
    async fn test(&self, model: &str) -> Result<String>;
}

#[async_trait]
pub trait VoiceApi: Send + Sync {
    async fn get(&self) -> VoiceSetup;

    /// A model that must be fetched is used once it has come. [`Self::get`] tells how far that is.
    async fn change(&self, change: VoiceChange) -> Result<()>;

    /// Takes a WAV file. `hint` has words that may occur in it. Silence gives no text.
    async fn transcribe(&self, clip: Vec<u8>, hint: &str) -> Result<String>;
}
