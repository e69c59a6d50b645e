//! Remembers a branch's pull request, and asks `gh` or `glab` how it stands.

use std::collections::BTreeMap;
use std::time::Duration;

use perch_git::Forge;
use perch_host::Run;
use perch_panes::Launchers;
use perch_protocol::{Problem, ProblemCode, PullRequest, RemoteCheck, StepState, excerpt};
use perch_screen::redact;
use perch_store::{Fact, FactStore};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::repositories::Site;

const DEADLINE: Duration = Duration::from_secs(30);
/// This runs outside the repository, so that its config has no say.
const ASK: &str = r#"
export PATH="$1" GH_NO_UPDATE_NOTIFIER=1 GLAB_CHECK_UPDATE=false
shift; cd / && exec "$@" </dev/null"#;

#[derive(Serialize, Deserialize)]
struct Opened {
    branch: Option<String>,
    url: String,
}

impl Fact for Opened {
    const KIND: &'static str = "pull_request";
}

/// Finds the last address of a pull request in what a program has printed.
pub(super) fn address_in(output: &str) -> Option<String> {
    let is_one = |word: &&str| {
        let is_numbered = |(start, number): (&str, &str)| {
            number.parse::<u64>().is_ok() && (start.ends_with("/pull") || start.ends_with("/merge_requests"))
        };
        (word.starts_with("https://") || word.starts_with("http://")) && word.rsplit_once('/').is_some_and(is_numbered)
    };
    output.split_whitespace().rfind(is_one).map(str::to_owned)
}

pub(super) async fn remember(facts: &FactStore, site: &Site, url: &str) -> Result<(), Problem> {
    let opened = Opened { branch: site.repo.branch().map(str::to_owned), url: url.to_owned() };
    Ok(facts.set(&site.key(), &opened).await?)
}

pub(super) async fn status(facts: &FactStore, site: &Site) -> Result<Option<PullRequest>, Problem> {
    let opened = facts.get::<Opened>(&site.key()).await?;
    let Some(Opened { url, .. }) = opened.filter(|opened| opened.branch.as_deref() == site.repo.branch()) else {
        return Ok(None);
    };
    Ok(Some(match ask(site, &url).await {
        Ok(answer) => PullRequest { url, ..read(&answer) },
        Err(problem) => PullRequest { url, note: Some(problem.message), ..PullRequest::default() },
    }))
}

async fn ask(site: &Site, url: &str) -> Result<Value, Problem> {
    let forge = Forge::of(url);
    let (project, number) = url.rsplit_once("/-/merge_requests/").unwrap_or_default();
    let question: &[&str] = match forge {
        Forge::GitHub => &["gh", "pr", "view", url, "--json=state,statusCheckRollup"],
        Forge::GitLab => &["glab", "mr", "view", number, "--repo", project, "--output=json"],
    };
    let host = &**site.repo.host();
    let path = Launchers::find(host, &BTreeMap::new()).await?.path;
    let run = Run::script(ASK, [path.as_str()].iter().chain(question).copied(), DEADLINE).of(forge.program());
    let output = host.run(run).await?;
    serde_json::from_slice(&output.stdout).map_err(|_| {
        let said = excerpt(&redact(&output.stderr, None), 300);
        ProblemCode::Unavailable.because(format!("Its checks are not known. {} said: {said}", forge.program()))
    })
}

/// GitHub has two kinds of checks, each with its own names for the fields. GitLab has one pipeline.
fn read(answer: &Value) -> PullRequest {
    let first_of = |check: &Value, fields: &[&str]| {
        fields.iter().filter_map(|field| check[field].as_str()).find(|text| !text.is_empty()).map(str::to_owned)
    };
    let of_github = answer["statusCheckRollup"].as_array().into_iter().flatten();
    let of_gitlab = Some(&answer["head_pipeline"]).filter(|pipeline| pipeline.is_object());
    let checks = of_github.chain(of_gitlab).map(|check| RemoteCheck {
        name: first_of(check, &["name", "context"]).unwrap_or_else(|| "Pipeline".to_owned()),
        state: state_of(&first_of(check, &["conclusion", "state", "status"]).unwrap_or_default()),
    });
    let state = answer["state"].as_str().unwrap_or_default().to_lowercase().replace("opened", "open");
    PullRequest { state, checks: checks.collect(), ..PullRequest::default() }
}

/// A word that is not known is not taken for success.
fn state_of(word: &str) -> StepState {
    match word.to_lowercase().as_str() {
        "success" => StepState::Done,
        "failure" | "failed" | "error" | "timed_out" | "startup_failure" | "action_required" => StepState::Failed,
        "skipped" | "neutral" | "cancelled" | "canceled" | "stale" => StepState::Skipped,
        "in_progress" | "running" | "pending" => StepState::Running,
        _ => StepState::Waiting,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_numbered_request_is_an_address() {
        let printed = "see https://github.com/a/b/pull/new/fix\nhttps://gitlab.com/a/b/-/merge_requests/7\nDone";
        assert_eq!(address_in(printed).as_deref(), Some("https://gitlab.com/a/b/-/merge_requests/7"));
        assert_eq!(address_in("javascript:x//pull/1 https://github.com/a/b/pull/new/1"), None);
    }

    #[test]
    fn the_checks_of_both_sites_are_read_and_an_unknown_one_has_not_passed() {
        let summary = |answer: Value| {
            let request = read(&answer);
            let checks = request.checks.iter().map(|check| format!(" {}={:?}", check.name, check.state));
            request.state.clone() + &checks.collect::<String>()
        };
        let checks = json!([
            {"name": "a", "status": "IN_PROGRESS", "conclusion": ""},
            {"context": "b", "state": "SUCCESS"},
            {"name": "c", "status": "COMPLETED", "conclusion": "NOVEL"},
        ]);
        assert_eq!(summary(json!({"state": "OPEN", "statusCheckRollup": checks})), "open a=Running b=Done c=Waiting");
        assert_eq!(summary(json!({"state": "opened", "head_pipeline": {"status": "failed"}})), "open Pipeline=Failed");
    }
}
