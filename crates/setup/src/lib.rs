//! Sets Perch up and keeps it healthy: the settings pages, providers, `perch doctor` and `perch backup`.

mod backup;
pub mod doctor;
mod providers;
mod reserve;
mod settings;
mod storage;

pub use backup::back_up;
pub use providers::ProviderSettings;
pub use reserve::{keep_reserve, spend_reserve_if_full};
pub use settings::{Settings, reader_offer};
pub use storage::{OpenError, open_store, open_store_briefly};
