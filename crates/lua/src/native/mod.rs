//! The functions in Rust that the API is built on. Those that can fail return a value, or nil and a message.

mod files;
mod http;
pub(crate) mod process;
mod search;
mod tasks;
pub(crate) mod text;

use std::sync::Arc;

use mlua::{Function, Lua, Table, Value};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::engine::Vitals;
use crate::state::HANDLER;
use crate::value::{parse, to_lua};
use crate::{RequestHandler, budget, builtin, restricted};

pub(crate) type Outcome<T> = Result<T, String>;

pub(crate) fn table(lua: &Lua, vitals: &Arc<Vitals>, handler: Arc<dyn RequestHandler>) -> mlua::Result<Table> {
    let spent = vitals.budget.clone();
    let renew = vitals.budget.clone();
    lua.create_table_from([
        ("host", waiting(lua, ask_perch)?),
        ("read", lua.create_async_function(files::read)?),
        ("write", lua.create_async_function(files::write)?),
        ("resolve", blocking(lua, files::resolve)?),
        ("stat", blocking(lua, files::stat)?),
        ("list", blocking(lua, files::list)?),
        ("grep", blocking(lua, search::grep)?),
        ("find", blocking(lua, search::find)?),
        ("http", lua.create_async_function(http::request)?),
        ("run", lua.create_async_function(process::run)?),
        ("restricted", lua.create_async_function(restricted::run)?),
        ("diff", blocking(lua, text::diff)?),
        ("to_text", lua.create_function(text::to_text)?),
        ("from_html", blocking(lua, text::from_html)?),
        ("validate", blocking(lua, |(schema, value)| text::validate(&schema, &value))?),
        ("encode", direct(lua, text::encode)?),
        ("decode", direct(lua, text::decode)?),
        ("check_view", direct(lua, |_: perch_protocol::Part| Ok(true))?),
        ("sleep", waiting(lua, tasks::sleep)?),
        ("parallel", lua.create_async_function(tasks::parallel)?),
        ("timer", tasks::timer(lua, vitals.clone(), handler)?),
        ("spent", lua.create_function(move |_, ()| Ok(spent.is_spent().then_some(budget::SPENT)))?),
        (
            "renew",
            lua.create_function(move |_, ()| {
                renew.renew();
                Ok(())
            })?,
        ),
        ("builtin", lua.create_function(|lua, name: String| builtin::load(lua, &name))?),
        ("place", lua.create_function(|lua, ()| Ok(place_in_an_extension(lua)))?),
    ])
}

async fn ask_perch(request: serde_json::Value) -> Outcome<serde_json::Value> {
    let request = serde_json::from_value(request).map_err(|error| format!("bad argument: {error}"))?;
    let handler = HANDLER.try_with(Arc::clone).map_err(|_| "Perch cannot be asked from here".to_owned())?;
    handler.answer(request).await.map_err(|problem| problem.message)
}

/// Finds the innermost file and line that is the user's.
fn place_in_an_extension(lua: &Lua) -> Option<String> {
    let frames = (0..200).map_while(|level| {
        lua.inspect_stack(level, |frame| {
            Some(format!("{}:{}", frame.source().source?.strip_prefix('@')?, frame.current_line()?))
        })
    });
    frames.flatten().next()
}

pub(crate) fn reply(lua: &Lua, outcome: Outcome<impl Serialize>) -> mlua::Result<(Value, Option<String>)> {
    match outcome {
        Ok(value) => Ok((to_lua(lua, &serde_json::to_value(value).map_err(mlua::Error::external)?)?, None)),
        Err(message) => Ok((Value::Nil, Some(message))),
    }
}

fn direct<A: DeserializeOwned + 'static, R: Serialize + 'static>(
    lua: &Lua,
    work: fn(A) -> Outcome<R>,
) -> mlua::Result<Function> {
    lua.create_function(move |lua, argument: Value| reply(lua, parse(&argument).and_then(work)))
}

fn waiting<A, R, F>(lua: &Lua, work: impl Fn(A) -> F + Copy + 'static) -> mlua::Result<Function>
where
    A: DeserializeOwned,
    R: Serialize,
    F: Future<Output = Outcome<R>>,
{
    lua.create_async_function(move |lua, argument: Value| async move {
        reply(&lua, async { work(parse(&argument)?).await }.await)
    })
}

fn blocking<A, R>(lua: &Lua, work: fn(A) -> Outcome<R>) -> mlua::Result<Function>
where
    A: DeserializeOwned + Send + 'static,
    R: Serialize + Send + 'static,
{
    waiting(lua, move |argument| off_thread(move || work(argument)))
}

async fn off_thread<R: Send + 'static>(work: impl FnOnce() -> Outcome<R> + Send + 'static) -> Outcome<R> {
    tokio::task::spawn_blocking(work).await.map_err(|error| error.to_string())?
}

fn seconds(count: f64) -> Outcome<std::time::Duration> {
    std::time::Duration::try_from_secs_f64(count).map_err(|_| format!("{count} is not a number of seconds"))
}
