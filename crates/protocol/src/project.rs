//! A repository with its worktrees, and what makes a new one work.

use serde::{Deserialize, Serialize};

use crate::{Problem, ProblemCode, Timestamp, limits};

const BRANCH_WORDS: usize = 5;
const BRANCH_CHARS: usize = 40;
const FILLER: &str = "a an the please can could would you i we me us my our it its this that these those to of in on \
    at for from with and or so is are be want need like let lets";

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProjectInfo {
    pub name: String,
    /// The repository's own folder, as people write it.
    pub folder: String,
    /// Whether the folder that was asked about is in one of the worktrees beside that.
    pub is_worktree: bool,
    /// This is false if it has no commit, or has filters that Perch does not run.
    pub can_branch: bool,
    pub recipe: Recipe,
    pub recipe_source: RecipeSource,
    pub worktrees: Vec<WorktreeInfo>,
    /// The latest come first. Those that only a remote has are among them.
    pub branches: Vec<String>,
    pub discarded: Vec<Undoable>,
}

/// A project's own commands. An empty one is not run.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Recipe {
    /// Patterns for the ignored files that a new worktree gets.
    pub copy: Vec<String>,
    pub setup: String,
    pub check: String,
    pub run: String,
}

impl Recipe {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn check_limits(&self) -> Result<(), Problem> {
        let texts = [&self.copy.concat(), &self.setup, &self.check, &self.run];
        if texts.iter().any(|text| text.len() > limits::COMMAND_BYTES || text.contains('\0')) {
            let refusal = "A command, and the list of files to copy, can each have at most 8 KiB, and no NUL.";
            return Err(ProblemCode::BadRequest.because(refusal));
        }
        Ok(())
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RecipeSource {
    /// Nobody has agreed to it yet, so none of it runs.
    #[default]
    Suggested,
    Chosen,
    /// It stands in the config of a trusted project.
    Config,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct WorktreeInfo {
    pub path: String,
    /// The path as people write it.
    pub folder: String,
    pub branch: Option<String>,
    /// Git still lists it, but its folder has gone.
    pub is_missing: bool,
}

/// Something that was reverted or discarded, and can be brought back.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Undoable {
    pub id: String,
    /// This is a file's path, a count of files, or a branch.
    pub name: String,
    pub at: Timestamp,
}

/// Names a branch after the first words of a prompt. It is none of those that are `taken`.
pub fn branch_for(prompt: &str, taken: &[String]) -> String {
    let first_sentence = prompt.trim().lines().next().unwrap_or_default().split(". ").next().unwrap_or_default();
    let lower = crate::excerpt(first_sentence, 400).to_lowercase().replace(['\'', '’'], "");
    let is_telling = |word: &&str| !word.is_empty() && FILLER.split_whitespace().all(|filler| filler != *word);
    let words: Vec<&str> =
        lower.split(|ch: char| !ch.is_alphanumeric()).filter(is_telling).take(BRANCH_WORDS).collect();
    let start: String = words.join("-").chars().take(BRANCH_CHARS).collect();
    let name = if start.is_empty() { "task" } else { start.trim_end_matches('-') };

    // A worktree's folder has dashes for slashes, and `fix` cannot be a branch beside `fix/total`.
    let clashes = |name: &str, other: &str| other.replace('/', "-") == name || other.split('/').next() == Some(name);
    let numbered = (2..).map(|number| format!("{name}-{number}"));
    let mut candidates = std::iter::once(name.to_owned()).chain(numbered);
    candidates.find(|name| taken.iter().all(|other| !clashes(name, other))).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_branch_is_named_by_the_telling_words_of_any_prompt() {
        let taken = ["fix/total", "task", "task-2"].map(str::to_owned);
        for (prompt, branch) in [
            ("Please fix the rounding in cart.js. It is off by a cent.", "fix-rounding-cart-js"),
            ("\n  --force; `rm` ../x @{1}\nmore", "force-rm-x-1"),
            ("Größe ändern", "größe-ändern"),
            ("Fix the total", "fix-total-2"),
            ("fix", "fix-2"),
            ("?!", "task-3"),
        ] {
            assert_eq!(branch_for(prompt, &taken), branch);
        }
        assert_eq!(branch_for(&"語".repeat(9000), &[]).chars().count(), BRANCH_CHARS);
    }
}
