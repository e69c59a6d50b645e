//! Gets everything ready for one command.

use super::aftermath::Aftermath;
use super::cache::Cache;
use super::guards::Guards;
use super::placeholder::Placeholder;
use super::repository::Repository;
use super::tripwire::Tripwire;
use super::view::View;
use super::{SandboxError, Walls, is_within};
use crate::git_config::{Git, files_that_git_obeys};

/// A view, and what must be kept until the command has ended.
pub(super) struct Scene {
    pub view: View,
    pub aftermath: Aftermath,
    pub tripwire: Tripwire,
    pub placeholders: Vec<Placeholder>,
}

impl Scene {
    pub fn prepare(walls: &Walls, git: &Git, has_mounts: bool) -> Result<Self, SandboxError> {
        if is_within(&walls.workspace, &walls.hidden) {
            return Err(SandboxError::HiddenWorkspace);
        }
        let repository = Repository::around(&walls.workspace, &walls.home, git);
        let top = repository.as_ref().map_or(&walls.workspace, |repository| &repository.top);
        let settings = git.settings(top);

        let mut view = View::of(walls, repository.as_ref());
        let survey = view.hide_what_is_denied(walls)?;
        view.show_toolchains(&settings);
        view.cache = Cache::prepare(walls, &view.writable, survey.uses_cargo, has_mounts)?;
        view.set_variables(&settings)?;

        let mut guards = Guards { view: &mut view, unmounted: Vec::new(), placeholders: Vec::new() };
        guards.guard_repositories(&survey)?;
        guards.guard_the_rest(walls, files_that_git_obeys(&settings, top))?;
        guards.guard_inner_projects(&survey, walls, git);
        let Guards { unmounted, placeholders, .. } = guards;
        view.tidy()?;

        let mounted = if has_mounts { view.protected.as_slice() } else { &[] };
        let mut aftermath = Aftermath::new(&view.writable, &view.hidden, mounted, &survey);
        unmounted.into_iter().for_each(|path| aftermath.watch(path));
        let tripwire = Tripwire::over(mounted);
        Ok(Self { view, aftermath, tripwire, placeholders })
    }
}
