//! A project's commands: those in its trusted config, those that the user has agreed to, or a suggestion.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use perch_config::{Configs, Project, Trust, recipe_in};
use perch_host::Run;
use perch_protocol::{Problem, ProblemCode, Recipe, RecipeSource};
use perch_store::{Fact, FactStore};
use serde::{Deserialize, Serialize};

use crate::repositories::Site;
use crate::suggestions::{READ, SECRETS, suggest};

const DEADLINE: Duration = Duration::from_secs(15);
const CONFIGS: [&str; 2] = [".perch/config.toml", ".perch/config.local.toml"];
/// Prints the files `$2` and on in the folder `$1`, with the line that is on standard input after each.
const READ_FILES: &str = r#"
read -r mark; cd -- "$1" && shift || exit
for name; do [ ! -f "$name" ] || head -c 1048577 "$name"; printf %s "$mark"; done"#;
const LIST_FILES: &str = r#"cd -- "$1" && ls -A"#;

/// What the user has agreed to.
#[derive(Serialize, Deserialize)]
struct Choice {
    recipe: Recipe,
    /// This is what the project's config named then. If it names something else now, the user is asked again.
    named: Option<Recipe>,
}

impl Fact for Choice {
    const KIND: &'static str = "recipe";
}

#[derive(Clone)]
pub struct Recipes {
    pub facts: FactStore,
    pub configs: Configs,
}

impl Recipes {
    /// Gives what may run without a question. That is nothing, until the user has agreed to something.
    pub(crate) async fn in_force(&self, site: &Site) -> Result<Recipe, Problem> {
        let (recipe, source) = self.decided_or_named(site).await?.unwrap_or_default();
        Ok(if source == RecipeSource::Suggested { Recipe::default() } else { recipe })
    }

    pub(crate) async fn in_force_or_suggested(&self, site: &Site) -> Result<(Recipe, RecipeSource), Problem> {
        match self.decided_or_named(site).await? {
            Some(known) => Ok(known),
            None => Ok((suggestion_for(site).await?, RecipeSource::Suggested)),
        }
    }

    pub(crate) async fn choose(&self, site: &Site, recipe: Recipe) -> Result<(), Problem> {
        recipe.check_limits()?;
        if let Some((_, RecipeSource::Config)) = self.decided_or_named(site).await? {
            return Err(ProblemCode::Conflict.because("These commands stand in .perch/config.toml. Change them there."));
        }
        let choice = Choice { recipe, named: named_in_config(site).await? };
        Ok(self.facts.set(&site.project_key(), &choice).await?)
    }

    async fn decided_or_named(&self, site: &Site) -> Result<Option<(Recipe, RecipeSource)>, Problem> {
        let named = named_in_config(site).await?;
        if named.is_some()
            && let Some(recipe) = self.in_trusted_config(site).await?
        {
            return Ok(Some((recipe, RecipeSource::Config)));
        }
        Ok(match self.facts.get::<Choice>(&site.project_key()).await? {
            Some(choice) if choice.named == named => Some((choice.recipe, RecipeSource::Chosen)),
            _ => named.map(|recipe| (recipe, RecipeSource::Suggested)),
        })
    }

    /// Only a project on this machine can be trusted as a whole. What is given is what was trusted, byte for byte.
    async fn in_trusted_config(&self, site: &Site) -> Result<Option<Recipe>, Problem> {
        if site.repo.host().is_remote() {
            return Ok(None);
        }
        let folder = PathBuf::from(site.repo.project_folder());
        let project = self.configs.off_the_runtime(move |places| Project::find(places, &folder)).await?;
        let trusted = project.filter(|project| project.trust == Trust::Trusted);
        Ok(trusted.map(|project| project.recipe()).transpose()?.flatten())
    }
}

/// It is read from the repository's own checkout, so an agent in a worktree has no say in it.
async fn named_in_config(site: &Site) -> Result<Option<Recipe>, Problem> {
    let texts = read_files(site, &CONFIGS).await?;
    let paths = CONFIGS.map(|name| Path::new(site.repo.project_folder()).join(name));
    let files: Vec<(&Path, &[u8])> = paths.iter().zip(&texts).map(|(path, text)| (&**path, text.as_bytes())).collect();
    let recipe = recipe_in(&files)?;
    recipe.iter().try_for_each(Recipe::check_limits)?;
    Ok(recipe)
}

async fn suggestion_for(site: &Site) -> Result<Recipe, Problem> {
    let project = site.at(site.repo.project_folder()).await?;
    let listing = site.repo.host().run(Run::script(LIST_FILES, [project.repo.root()], DEADLINE).brief()).await?.text();
    let texts = read_files(site, &READ).await?;
    let text_of = |name: &str| READ.iter().zip(&texts).find(|(own, _)| **own == name).map_or("", |(_, text)| text);
    let files: BTreeMap<&str, &str> = listing.lines().map(|name| (name, text_of(name))).collect();
    let secrets = project.repo.ignored_files(&SECRETS.map(str::to_owned)).await?;
    Ok(Recipe { copy: secrets.iter().map(|name| perch_text::escaped(name)).collect(), ..suggest(&files) })
}

/// A file that is missing reads as empty.
async fn read_files(site: &Site, names: &[&str]) -> Result<Vec<String>, Problem> {
    let mark = perch_host::nonce();
    let arguments = [site.repo.project_folder()].into_iter().chain(names.iter().copied());
    let read = Run::script(READ_FILES, arguments, DEADLINE).input(format!("{mark}\n")).brief();
    let printed = site.repo.host().run(read).await?.text();
    Ok(printed.split(&mark).take(names.len()).map(str::to_owned).collect())
}
