//! Brings an older database up to date, after it has made a copy with which the older Perch can go on.

use std::fs::{self, DirBuilder};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use sqlx::migrate::{Migration, MigrationType, Migrator};
use sqlx::{SqlSafeStr, SqlitePool};

use crate::error::{Result, StoreError};
use crate::{copy, database};

const MIGRATIONS: &[(i64, &str, &str)] = include!(concat!(env!("OUT_DIR"), "/migrations.rs"));

pub(crate) async fn bring_up_to_date(pool: &SqlitePool, folder: &Path) -> Result<()> {
    let latest = MIGRATIONS.iter().map(|(version, ..)| *version).max();
    let found = version_of(pool).await?;
    if found == latest {
        return Ok(());
    }
    if found > latest {
        return Err(StoreError::Newer(database::path(folder)));
    }
    if let Some(version) = found {
        let path = folder.join(format!("before-upgrade/perch-{version:04}.db"));
        back_up(pool, &path).await.map_err(|cause| StoreError::NoBackup { path, cause: cause.into() })?;
    }
    migrator().run(pool).await.map_err(StoreError::Migrate)
}

/// A new database has no version.
async fn version_of(pool: &SqlitePool) -> Result<Option<i64>> {
    let mut db = pool.acquire().await?;
    if !copy::has_table(&mut db, "_sqlx_migrations").await? {
        return Ok(None);
    }
    Ok(sqlx::query_scalar("SELECT max(version) FROM _sqlx_migrations").fetch_one(&mut *db).await?)
}

/// The copy gets its name only once it is whole.
async fn back_up(pool: &SqlitePool, path: &Path) -> Result<()> {
    let failed = |source| StoreError::Open { path: path.to_owned(), source };
    let partial = path.with_extension("partial");
    DirBuilder::new().recursive(true).mode(0o700).create(path.parent().unwrap_or(path)).map_err(failed)?;
    // A crash may have left one.
    let _ = fs::remove_file(&partial);
    if let Err(error) = copy::write_copy(pool, &partial).await {
        let _ = fs::remove_file(&partial);
        return Err(error);
    }
    fs::File::open(&partial).and_then(|file| file.sync_all()).map_err(failed)?;
    fs::rename(&partial, path).map_err(failed)
}

pub(crate) fn migrator() -> Migrator {
    let migrations = MIGRATIONS.iter().map(|(version, description, sql)| {
        Migration::new(*version, (*description).into(), MigrationType::Simple, sql.into_sql_str(), false)
    });
    Migrator::with_migrations(migrations.collect())
}
