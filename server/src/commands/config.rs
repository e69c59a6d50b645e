//! `perch config` and `perch trust`.

use std::path::Path;

use perch_config::{Config, Places, Project};

use crate::error::Error;
use crate::terminal;

pub fn show(places: &Places) -> Result<(), Error> {
    let config = Config::for_folder(places, &Path::new(".").canonicalize()?)?;
    let problems = [config.warnings(), config.profiles().problems, config.workflows().problems];
    problems.iter().flatten().for_each(|problem| terminal::warn(problem));
    for (key, shown) in &config.values {
        terminal::println(&format!("{:9} {key} = {}", shown.layer, shown.value))?;
    }
    Ok(terminal::println(&places.config_file().display().to_string())?)
}

pub async fn trust(places: &Places, folder: &Path, revoke: bool) -> Result<(), Error> {
    let folder =
        folder.canonicalize().map_err(|error| Error::Failed(format!("Cannot use {}: {error}", folder.display())))?;
    let nothing = || {
        Error::Failed(format!(
            "{} has no .perch folder with anything to trust.",
            Project::root_of(places, &folder).display()
        ))
    };
    let project = Project::find(places, &folder)?.ok_or_else(nothing)?;
    let message = if revoke {
        project.distrust(places)?;
        format!("{} is no longer trusted.", project.folder().display())
    } else {
        project.trust(places)?;
        format!(
            "{}\nThese files in {} are trusted until one of them changes.",
            project.listing(),
            project.root.display()
        )
    };
    super::print::announce(places).await;
    Ok(terminal::println(&message)?)
}
