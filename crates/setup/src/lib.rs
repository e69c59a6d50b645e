//! Sets Perch up and keeps it healthy: the settings pages, providers, `perch doctor` and `perch backup`.

mod backup;
pub mod doctor;
mod providers;
mod settings;
mod storage;

pub use backup::back_up;
pub use providers::ProviderSettings;
pub use settings::{Settings, reader_offer};
pub use storage::{OpenError, open_store, open_store_briefly};
