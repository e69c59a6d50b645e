//! Opens the database, and on a first run makes Perch's folders and its config file.

use std::path::Path;

use perch_config::{ConfigError, Places};
use perch_store::{Store, StoreError};

#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error(transparent)]
    Folders(#[from] ConfigError),
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// Opens it for the server.
pub async fn open_store(places: &Places) -> Result<Store, OpenError> {
    Ok(Store::open(data_folder(places)?).await?)
}

/// Opens it for a command, which may run beside a server.
pub async fn open_store_briefly(places: &Places) -> Result<Store, OpenError> {
    Ok(Store::open_briefly(data_folder(places)?).await?)
}

fn data_folder(places: &Places) -> Result<&Path, ConfigError> {
    places.prepare()?;
    places.write_first_config();
    Ok(&places.data)
}
