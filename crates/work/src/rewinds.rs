//! Puts back the files that a chat has changed in some turns.

use std::collections::BTreeMap;
use std::path::Path;

use perch_git::Snapshot;
use perch_host::nonce;
use perch_protocol::{
    FileToPutBack, Problem, ProblemCode, SessionId, Timestamp, TurnFiles, Undoable, Workplace, plural,
};

use crate::repositories::Site;
use crate::undos::{Gone, Undo};
use crate::{Repositories, Undos};

#[derive(Clone)]
pub struct Rewinds {
    pub repositories: Repositories,
    pub undos: Undos,
}

/// What the turns have done to one file.
struct Story<'a> {
    /// This is the index of the first turn that has changed it.
    first_turn: usize,
    left_as: &'a str,
    has_other_authors: bool,
}

impl Rewinds {
    /// `turns` are in their order.
    pub async fn files(&self, chat: &SessionId, turns: &[TurnFiles]) -> Result<Vec<FileToPutBack>, Problem> {
        let Some(site) = self.repositories.site_if_any(&Workplace::Session(chat.clone())).await? else {
            return Ok(Vec::new());
        };
        let mut files: Vec<_> = by_snapshot(&site, turns).await?.into_iter().flat_map(|(_, files)| files).collect();
        files.sort_by(|one, other| one.path.cmp(&other.path));
        Ok(files)
    }

    /// Each must still be as it was listed, so that nobody's newer work goes unasked.
    pub async fn put_back(
        &self,
        chat: &SessionId,
        turns: &[TurnFiles],
        chosen: &[FileToPutBack],
    ) -> Result<(), Problem> {
        let site = self.repositories.site(&Workplace::Session(chat.clone())).await?;
        let mut groups: Vec<(Snapshot, Vec<String>)> = Vec::new();
        for (snapshot, files) in by_snapshot(&site, turns).await? {
            let paths: Vec<String> =
                files.into_iter().filter(|file| chosen.contains(file)).map(|file| file.path).collect();
            groups.extend((!paths.is_empty()).then_some((snapshot, paths)));
        }
        if groups.iter().map(|(_, paths)| paths.len()).sum::<usize>() != chosen.len() {
            let stale = "The files have changed since they were listed, so nothing was done. Try again.";
            return Err(ProblemCode::Stale.because(stale));
        }

        let id = format!("reverted/{}", nonce());
        let reverted = site.repo.put_back(&id, &groups).await?;
        let shown = Undoable { id, name: plural(chosen.len(), "file"), at: Timestamp::now() };
        self.undos.put(&site, Undo { shown, what: Gone::Files { root: site.repo.root().to_owned(), reverted } }).await
    }
}

/// Gives the files that differ from how they were before the first turn that changed them, with that turn's snapshot.
async fn by_snapshot(site: &Site, turns: &[TurnFiles]) -> Result<Vec<(Snapshot, Vec<FileToPutBack>)>, Problem> {
    let stories = stories_in(turns);
    let mut groups = Vec::new();
    // After a turn that could not be kept, nothing says how a file was before that one.
    for (index, turn) in turns.iter().take_while(|turn| !turn.folder.is_empty()).enumerate() {
        let story_of = |path: &str| stories.get(path).filter(|story| story.first_turn == index);
        // A snapshot is removed after a week.
        if turn.files.iter().all(|file| story_of(&file.path).is_none()) || !Path::new(&turn.folder).is_dir() {
            continue;
        }
        let snapshot = Snapshot { tree: turn.tree.clone(), folder: turn.folder.clone() };
        let files = site.repo.changed_since(&snapshot).await?.into_iter().filter_map(|now| {
            let story = story_of(&now.path)?;
            let changed_by_others = story.has_other_authors || story.left_as != now.after;
            Some(FileToPutBack { path: now.path, changed_by_others })
        });
        groups.push((snapshot, files.collect()));
    }
    Ok(groups)
}

fn stories_in(turns: &[TurnFiles]) -> BTreeMap<&str, Story<'_>> {
    let mut stories = BTreeMap::new();
    for (first_turn, turn) in turns.iter().enumerate() {
        for file in &turn.files {
            let new = Story { first_turn, left_as: &file.before, has_other_authors: false };
            let story = stories.entry(file.path.as_str()).or_insert(new);
            story.has_other_authors |= story.left_as != file.before || turn.was_shared;
            story.left_as = &file.after;
        }
    }
    stories
}
