//! Answers what Lua asks of Perch. This file only says which function answers which [`Request`].

mod caller;
mod chats;
mod children;
mod composer;
mod live_views;
mod models;
mod panes;
mod people;
mod permits;
mod scope;
mod shell;

use perch_api::{MemoryApi, SchedulesApi, SessionsApi};
use perch_lua::Request;
use perch_protocol::{EventBody, Problem};
use serde_json::{Value, json};

pub(crate) use self::caller::Caller;
pub(crate) use self::composer::{CommandRunner, Composer};
pub(crate) use self::live_views::LiveViews;
use self::scope::Scope;
pub(crate) use self::scope::Services;

type Reply = Result<Value, Problem>;

async fn answer(scope: &Scope<'_>, request: Request) -> Reply {
    let Services { store, sessions, memory, schedules, mcp, .. } = scope.services;
    let agent_name = &scope.context.persona.name;
    match request {
        Request::Info => chats::info(scope).await,
        Request::McpServers => Ok(mcp.report(&scope.context.config).await),
        Request::Documents { query } => Ok(chats::documents(scope, &query)),
        Request::Messages { id } => chats::messages(scope, id.as_deref()).await,
        Request::Context => chats::context(scope).await,
        Request::Folder => chats::folder(scope),
        Request::Config => Ok(chats::config(scope)),
        Request::Draft { text } => composer::draft(scope, text),
        Request::RunCommand { text } => composer::run_command(scope, &text).await,
        Request::Prompt { text } => chats::prompt(scope, text).await,
        Request::AddContext { text } => scope.record(EventBody::Context { text }).await,
        Request::Change { change } => Ok(json!(sessions.change(scope.session()?, change).await?)),
        Request::Compact { focus } => chats::compact(scope, &focus.unwrap_or_default()).await,
        Request::NewChat => chats::create_next(scope).await,
        Request::Plan { tasks } => scope.record(EventBody::Plan { tasks }).await,
        Request::Get { key } => Ok(store.chats.state(scope.session()?, &key).await?),
        Request::Set { key, value } => scope.record(EventBody::State { key, value }).await,

        Request::Chats => Ok(json!(sessions.list().await?)),
        Request::Resolve { id } => chats::resolve(scope, id.as_deref()).await,
        Request::AskChat { id, text } => chats::ask_another(scope, &id, text).await,
        Request::Profiles => Ok(children::profiles(scope)),
        Request::Spawn(spawn) => children::spawn(scope, *spawn).await,
        Request::Await { job } => children::result_of(scope, &job).await,
        Request::First { jobs } => children::first_to_end(scope, &jobs).await,
        Request::Cancel { job } => children::cancel(scope, &job).await,

        Request::Models => Ok(models::list(scope)),
        Request::CheckModel { model, reasoning } => models::check(scope, model.as_deref(), reasoning).await,
        Request::Complete(completion) => models::complete(scope, completion).await,

        Request::Notes { query: None } => Ok(json!(memory.list(agent_name).await?)),
        Request::Notes { query: Some(query) } => Ok(json!(memory.search(agent_name, &query).await?)),
        Request::SaveNote { name, text } => Ok(json!(memory.save(agent_name, &name, &text).await?)),
        Request::DeleteNote { name } => Ok(json!(memory.delete(agent_name, &name).await?)),
        Request::Schedules => Ok(json!(schedules.list().await?)),
        Request::AddSchedule { name, spec } => chats::add_schedule(scope, &name, spec).await,
        Request::RemoveSchedule { name } => Ok(json!(schedules.remove(&name).await?)),

        Request::PermitRead { path } => permits::read(scope, &path).await,
        Request::CheckEdit { path } => permits::check_edit(scope, &path).await,
        Request::PermitEdit { path, diff } => permits::edit(scope, &path, diff.as_deref()).await,
        Request::PermitFetch { url } => permits::fetch(scope, &url).await,
        Request::PermitTool { name, prompt, preview } => permits::tool(scope, &name, prompt, preview).await,
        Request::InsistOnTool { name, prompt, preview } => permits::insist(scope, &name, prompt, preview).await,
        Request::PermitPane { pane } => panes::permit(scope, &pane).await,
        Request::Sandbox(call) => shell::prepare(scope, call).await,
        Request::Fence => Ok(json!(scope.policy().await?.fence())),
        Request::CallMcp { name, arguments } => permits::call_mcp(scope, &name, arguments).await,

        Request::Describe { title, summary } => Ok(people::describe(scope, title, summary)),
        Request::Progress { text } => Ok(people::add_output(scope, &text)),
        Request::Show { view } => Ok(people::show(scope, &view)),
        Request::Say { view, title } => people::say(scope, view, title).await,
        Request::Warn { text } => people::warn(scope, &text).await,
        Request::ReportFailure { text } => people::report_failure(scope, &text).await,
        Request::Notify { text } => people::notify(scope, &text).await,
        Request::Refresh => Ok(json!(scope.services.announcer.controls_changed())),
        Request::CanAsk => Ok(json!(scope.services.server.is_some())),
        Request::Pick { prompt, options } => people::pick(scope, prompt, options).await,
        Request::Input { prompt } => people::input(scope, prompt).await,
        Request::Approve(approval) => people::approve(scope, approval).await,
        Request::Screen { title, view } => people::screen(scope, title, &view).await,
        Request::Edit { text } => people::edit(scope, &text).await,
        Request::OpenView { title, view } => live_views::open(scope, title, &view),
        Request::Redraw { id, view } => live_views::redraw(scope, &id, &view),
        Request::NextEvent { id, timeout } => live_views::next_event(scope, &id, timeout).await,
        Request::WakeView { id } => Ok(json!(scope.services.live_views.tell(&id, json!({})).is_ok())),
        Request::CloseView { id } => Ok(live_views::close(scope, &id)),

        Request::Direct { request } => panes::direct(scope, request).await,
        Request::Follow { pane, check } => panes::follow(scope, &pane, check).await,
        Request::Panes => panes::list(scope).await,
        Request::FindPane { pane } => Ok(panes::fields_of(&scope.panes()?.find(&pane).await?)),
        Request::ReadPane { pane, scrollback } => Ok(json!(scope.panes()?.read(&pane, scrollback).await?)),
        Request::PaneHistory { pane } => panes::history(scope, &pane).await,
        Request::SendToPane { pane, text, program } => panes::send(scope, &pane, text, program).await,
        Request::WaitForPane { pane, timeout } => panes::wait(scope, &pane, timeout).await,
        Request::Answer { ask, answer } => panes::answer(scope, ask, &answer).await,
    }
}
