//! Gets a command approved, and says how to run it.

use std::io;
use std::path::{Path, PathBuf};

use perch_lua::request::ShellCall;
use perch_permit::sandbox::{self, Enforced, Mechanism};
use perch_permit::{Action, Verdict};
use perch_protocol::{Problem, ProblemCode};
use serde_json::json;

use super::permits::check_still_leads_to;
use super::scope::refusal;
use super::{Reply, Scope};

/// Gives the program and the environment to run the command with.
pub(super) async fn prepare(scope: &Scope<'_>, call: ShellCall) -> Reply {
    let mechanism = Mechanism::detect();
    let enforced = if call.outside { Enforced::Not } else { mechanism.enforced() };
    permit_command(scope, &call, &mechanism, enforced).await?;

    let argv = vec![shell().to_owned(), "-c".to_owned(), format!("exec 2>&1; {}", call.command)];
    let wrapped = if enforced == Enforced::Not {
        sandbox::wrap_without_walls(argv)
    } else {
        let readable = permit_reading(scope, &call).await?;
        let writable = permit_writing(scope, &call).await?;
        let mut walls = scope.policy().await?.walls(call.network);
        walls.readable.extend(readable);
        walls.writable.extend(writable);
        sandbox::wrap(mechanism, walls, argv)
    };
    let argv = wrapped.map_err(|error| ProblemCode::Internal.because(format!("Cannot start the command: {error}")))?;
    let environment = sandbox::environment(&scope.context.config, &scope.temporary_folder()?);
    Ok(json!({"argv": argv, "env": environment}))
}

/// Models write for bash, so that is taken where there is one.
fn shell() -> &'static str {
    ["/bin/bash", "/usr/bin/bash"].into_iter().find(|shell| Path::new(shell).exists()).unwrap_or("/bin/sh")
}

async fn permit_command(
    scope: &Scope<'_>,
    call: &ShellCall,
    mechanism: &Mechanism,
    enforced: Enforced,
) -> Result<(), Problem> {
    let action = Action::Shell { command: &call.command, network: call.network, enforced };
    let is_refused = matches!(scope.policy().await?.judge(action), Verdict::Refuse(_));
    let is_contained = enforced == Enforced::Fully && !call.network;
    // A command of the user's own extension needs no approval for what the sandbox contains.
    if !scope.caller.is_in_turn && is_contained && !is_refused {
        return Ok(());
    }
    let question = if call.network { "Run this command, with the network?" } else { "Run this command?" };
    let prompt = match mechanism.shortfall() {
        _ if call.outside => "Run this outside the sandbox, with all your rights?".to_owned(),
        Some(shortfall) => format!("{question} {shortfall}"),
        None => question.to_owned(),
    };
    scope.permit(action, prompt, Some(call.command.clone())).await
}

async fn permit_reading(scope: &Scope<'_>, call: &ShellCall) -> Result<Vec<PathBuf>, Problem> {
    let mut permitted = Vec::new();
    for given in &call.read {
        let path = scope.resolve(given)?;
        let prompt = format!("Let this command read {}?", path.display());
        scope.permit(Action::Show(&path), prompt, Some(call.command.clone())).await?;
        check_still_leads_to(scope, given, &path)?;
        permitted.push(path);
    }
    Ok(permitted)
}

async fn permit_writing(scope: &Scope<'_>, call: &ShellCall) -> Result<Vec<PathBuf>, Problem> {
    let mut permitted = Vec::new();
    for given in &call.write {
        let path = scope.resolve(given)?;
        let prompt = format!("Let this command write in {}?", path.display());
        scope.permit(Action::Open(&path), prompt, Some(call.command.clone())).await?;
        check_still_leads_to(scope, given, &path)?;
        // The sandbox can open only what exists.
        if !path.exists() {
            let failed = |error: io::Error| refusal(format!("Cannot make the folder {}: {error}.", path.display()));
            std::fs::create_dir_all(&path).map_err(failed)?;
        }
        permitted.push(path);
    }
    Ok(permitted)
}
