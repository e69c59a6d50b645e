//! Has the user see a hook, git's config or the check's definition before it runs, if it is new to them.
//!
//! An agent can write all of these, perhaps from inside a sandbox, and they then run outside it as the user.

use std::collections::BTreeMap;

use perch_config::Config;
use perch_git::Script;
use perch_protocol::{Problem, ProblemCode, Seen, UnseenScript, clip, some_names};
use perch_screen::redact;
use perch_store::{Fact, FactStore};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use similar::TextDiff;

use crate::files::is_hidden_in;
use crate::repositories::Site;

const SHOWN_IN_A_REFUSAL: usize = 8000;

/// Each script's text as the user last saw it, by name.
#[derive(Default, Serialize, Deserialize)]
struct Approved(BTreeMap<String, String>);

impl Fact for Approved {
    const KIND: &'static str = "scripts";
}

pub(crate) struct Unseen {
    approved: Approved,
    news: Vec<News>,
}

struct News {
    name: String,
    before: String,
    after: String,
    /// This is false if Perch has nothing to compare it with.
    has_changed: bool,
}

/// What a repository has when its first task starts is the user's own, since that task's agent has not run yet.
pub(crate) async fn note_scripts_if_first(
    facts: &FactStore,
    config: &Config,
    project: &Site,
    check: &str,
) -> Result<(), Problem> {
    if facts.get::<Approved>(&project.project_key()).await?.is_none() {
        let texts = read(config, project, check).await?.into_iter().map(|script| (script.name, script.text));
        facts.set(&project.project_key(), &Approved(texts.collect())).await?;
    }
    Ok(())
}

impl Unseen {
    pub async fn find(facts: &FactStore, config: &Config, site: &Site, check: &str) -> Result<Self, Problem> {
        let approved = facts.get::<Approved>(&site.project_key()).await?;
        let is_known = approved.is_some();
        let approved = approved.unwrap_or_default();
        let mut scripts = read(config, site, check).await?;
        // Taking a hook away is a change too.
        let is_gone = |name: &&String| name.starts_with(".git/") && scripts.iter().all(|script| script.name != **name);
        let gone: Vec<String> = approved.0.keys().filter(is_gone).cloned().collect();
        scripts.extend(gone.into_iter().map(|name| Script { name, text: String::new(), at_base: String::new() }));

        let news_in = |Script { name, text, at_base }: Script| {
            let last_seen = approved.0.get(&name);
            let is_tracked = !at_base.is_empty();
            if is_tracked && text == at_base || last_seen == Some(&text) {
                return None;
            }
            let before = if is_tracked { at_base } else { last_seen.cloned().unwrap_or_default() };
            (before != text).then_some(News { name, before, after: text, has_changed: is_known || is_tracked })
        };
        Ok(Self { news: scripts.into_iter().filter_map(news_in).collect(), approved })
    }

    pub fn names(&self) -> Vec<String> {
        self.news.iter().map(|news| news.name.clone()).collect()
    }

    pub fn digest(&self) -> String {
        let parts = self.news.iter().flat_map(|news| [&news.name, &news.after]);
        let hash = parts.fold(Sha256::new(), |hash, part| hash.chain_update(part).chain_update([0]));
        format!("{:x}", hash.finalize())
    }

    pub fn diffs(&self) -> Vec<UnseenScript> {
        let shown = |news: &News| UnseenScript {
            name: news.name.clone(),
            has_changed: news.has_changed,
            html: perch_render::diff::figure(&news.diff()),
        };
        self.news.iter().map(shown).collect()
    }

    /// A program that shows nothing to anybody is only stopped by what is known to have changed.
    pub async fn pass(mut self, facts: &FactStore, site: &Site, seen: &Seen) -> Result<(), Problem> {
        if self.news.is_empty() {
            return Ok(());
        }
        if seen.scripts == Some(self.digest()) {
            self.approved.0.extend(self.news.into_iter().map(|news| (news.name, news.after)));
            return Ok(facts.set(&site.project_key(), &self.approved).await?);
        }
        if *seen == Seen::default() && self.news.iter().all(|news| !news.has_changed) {
            return Ok(());
        }
        let diffs: String = self.news.iter().map(|news| format!("{}\n{}", news.name, news.diff())).collect();
        Err(ProblemCode::Unseen.because(format!(
            "Nothing was run, since you have not seen {} as it is now. Finish shows it.\n\n{}",
            some_names(&self.names()),
            clip(&diffs, SHOWN_IN_A_REFUSAL)
        )))
    }
}

impl News {
    fn diff(&self) -> String {
        TextDiff::from_lines(&self.before, &self.after).unified_diff().to_string()
    }
}

/// The config may hold a token, and a command may name a file such as `.env`. Neither must be stored or shown.
async fn read(config: &Config, site: &Site, check: &str) -> Result<Vec<Script>, Problem> {
    let mut scripts = site.repo.scripts(check).await?;
    for script in &mut scripts {
        if script.is_config() {
            script.text = redact(&script.text, None);
        } else if !script.name.starts_with(".git/") && is_hidden_in(&site.repo, config, &script.name) {
            for text in [&mut script.text, &mut script.at_base].into_iter().filter(|text| !text.is_empty()) {
                *text = format!("This file is hidden. Its hash is {:x}\n", Sha256::digest(&text));
            }
        }
    }
    Ok(scripts)
}
