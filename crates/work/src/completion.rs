//! What the composer can complete for the agent in a pane: its slash commands, and the files of its folder.

use std::time::Duration;

use nucleo_matcher::pattern::{AtomKind, CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Config, Matcher};
use perch_host::{Host, Run};
use perch_protocol::{Card, Problem};
use perch_screen::program::{Kind, Program};
use perch_tasks::blocking;

const DEADLINE: Duration = Duration::from_secs(10);
const OFFERED: usize = 30;

/// Prints the names of the files and folders in each of the given folders, below the pane's own and below home.
const OWN_COMMANDS: &str = r#"
cwd=$1; shift
for folder do
  for entry in "$cwd/$folder"/* "$HOME/$folder"/*; do [ ! -e "$entry" ] || printf '%s\n' "${entry##*/}"; done
done | head -n 1000"#;
/// A repository's own config may name a program for git to run while it lists files.
const FILES: &str = r#"
cd -- "$1" || exit
{ git -c core.fsmonitor=false -c core.quotePath=false ls-files --cached --others --exclude-standard ||
  find . -maxdepth 4 -name '.?*' -prune -o -type f -print | sed 's|^\./||'; } 2>/dev/null | head -n 100000"#;

pub(crate) fn program_of(card: &Card) -> Program {
    Program { kind: Kind::Agent, name: card.tool.clone() }
}

/// Gives the words that could stand for `word`, which starts with `/` or `@`, the best first.
pub(crate) async fn complete(host: &dyn Host, card: &Card, word: &str) -> Result<Vec<String>, Problem> {
    let (sign, candidates) = match word.split_at_checked(1) {
        Some(("/", _)) => ('/', commands(host, card).await?),
        Some(("@", _)) => ('@', lines_of(host, Run::script(FILES, [&card.cwd], DEADLINE)).await?),
        _ => return Ok(Vec::new()),
    };
    let pattern = Pattern::new(&word[1..], CaseMatching::Ignore, Normalization::Smart, AtomKind::Fuzzy);
    let best = move || {
        let fitting = pattern.match_list(candidates, &mut Matcher::new(Config::DEFAULT.match_paths()));
        fitting.into_iter().take(OFFERED).map(|(name, _)| format!("{sign}{name}")).collect()
    };
    Ok(blocking(best).await)
}

async fn commands(host: &dyn Host, card: &Card) -> Result<Vec<String>, Problem> {
    let program = program_of(card);
    let arguments = [&card.cwd].into_iter().chain(program.command_folders());
    let files = lines_of(host, Run::script(OWN_COMMANDS, arguments, DEADLINE)).await?;
    let own = files.iter().map(|file| file.trim_end_matches(".md").trim_end_matches(".toml"));
    let mut all: Vec<String> = own.chain(program.commands()).map(str::to_owned).collect();
    all.sort();
    all.dedup();
    Ok(all)
}

async fn lines_of(host: &dyn Host, run: Run) -> Result<Vec<String>, Problem> {
    let printed = host.run(run).await?.text();
    Ok(printed.lines().filter(|line| !line.contains(char::is_control)).map(str::to_owned).collect())
}
