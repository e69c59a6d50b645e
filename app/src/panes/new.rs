//! The sheet that starts work in a new pane.

use leptos::ev::SubmitEvent;
use leptos::prelude::*;
use leptos_router::hooks::use_navigate;
use perch_protocol::{Folder, LaunchOptions};

use super::folder::Place;
use super::worktree_choice::Worktree;
use crate::hosts::{self, OWN_HOST};
use crate::routes::pane_href;
use crate::state::use_live;
use crate::ui::{Dialog, Fetched, Kept, Status, icon, kept, select_input, text_area, text_input};
use crate::{api, browser};

const LAUNCHER_KEY: &str = "launcher";
const RECENT_SHOWN: usize = 5;

#[component]
pub fn NewPane(
    on_close: Callback<()>,
    /// Without this, it offers the folder that was used last.
    #[prop(optional)]
    at: Option<Place>,
) -> impl IntoView {
    let live = use_live();
    let navigate = use_navigate();
    let status = Status::default();
    let first_host = at.as_ref().map_or_else(|| hosts::chosen().get_untracked(), |at| at.host.clone());
    let host_name = RwSignal::new(first_host.filter(|name| !name.is_empty()).unwrap_or_else(|| OWN_HOST.to_owned()));
    let given_folder = StoredValue::new(at.map(|at| at.folder));
    let typed = ["prompt", "branch"].map(|field| kept(format!("new-pane-{field}"), String::new()));
    let [prompt, branch] = typed.map(|field| *field);
    let folder = RwSignal::new(String::new());
    let launcher = RwSignal::new(String::new());
    let is_browsing = RwSignal::new(false);
    let host = Memo::new(move |_| Some(host_name.get()).filter(|name| name != OWN_HOST));
    let place = Memo::new(move |_| Place { host: host.get(), folder: folder.get() });
    let worktree = Worktree::new(place, branch, prompt, Signal::derive(move || *launcher.read() != "shell"));
    let options = Fetched::new(move || api::launch::options(host.get()));
    Effect::new(move || {
        host.track();
        options.clear();
        let stored = browser::load(&folder_key(&host_name.get_untracked()));
        folder.set(given_folder.write_value().take().or(stored).unwrap_or_default());
        is_browsing.set(false);
    });
    Effect::watch(
        move || folder.get(),
        move |path, _, _| browser::store(&folder_key(&host_name.get_untracked()), path),
        false,
    );
    Effect::new(move || {
        let Some(LaunchOptions { folders, launchers }) = options.get() else { return };
        if folder.read_untracked().is_empty() {
            folder.set(folders.first().map_or("~", String::as_str).to_owned());
        }
        let wanted = [Some(launcher.get_untracked()), browser::load(LAUNCHER_KEY)];
        let known = wanted.iter().flatten().find_map(|id| launchers.iter().find(|own| own.id == *id));
        launcher.set(known.or(launchers.first()).map(|own| own.id.clone()).unwrap_or_default());
    });

    let start = move |event: SubmitEvent| {
        event.prevent_default();
        let navigate = navigate.clone();
        browser::store(LAUNCHER_KEY, &launcher.get());
        let stored_folder = folder_key(&host_name.get());
        let (choice, branch) = worktree.choice();
        let agreeing = worktree.agreed().map(|recipe| api::projects::set_recipe(place.get().workplace(), recipe));
        let [cwd, launcher, prompt] = [folder, launcher, prompt].map(|field| Some(field.get()));
        let creating = api::launch::create(host.get(), cwd, launcher, prompt, branch, choice, None, None);
        status.attempt(async move {
            if let Some(agreeing) = agreeing {
                agreeing.await?;
            }
            let pane = creating.await?.id;
            typed.into_iter().for_each(Kept::forget);
            browser::store(&stored_folder, "");
            if on_close.try_run(()).is_some() {
                navigate(&pane_href(&pane), Default::default());
            }
            Ok(String::new())
        });
    };
    let names: Vec<String> = live.hosts.read_untracked().iter().map(|host| host.name.clone()).collect();
    let hosts =
        (!names.is_empty()).then(|| select_input("Host", [vec![OWN_HOST.to_owned()], names].concat(), host_name));
    let cannot_start = move || {
        options.get().is_none()
            || folder.read().trim().is_empty()
            || !worktree.is_known()
            || status.is_working()
            || live.is_offline()
    };
    let choices = options.view("the folders and agents", move |options| {
        let recent = options.folders.iter().take(RECENT_SHOWN).cloned().map(|path| {
            let own = StoredValue::new(path.clone());
            view! {
                <li><button type="button" class="row" aria-pressed=move || (folder.get() == own.get_value()).to_string() on:click=move |_| folder.set(own.get_value())>
                    {icon("clock")}<span class="clip">{path}</span>
                </button></li>
            }
        });
        let launchers = options.launchers.iter().cloned().map(|one| {
            let id = StoredValue::new(one.id);
            view! {
                <label class="choice"><input type="radio" name="launcher" prop:checked=move || launcher.get() == id.get_value() on:change=move |_| launcher.set(id.get_value()) />{one.name}</label>
            }
        });
        view! {
            <div class="folder-choice">
                {text_input("Folder", "~/src/project", folder)}
                <button type="button" class="button" aria-expanded=move || is_browsing.get().to_string() on:click=move |_| is_browsing.set(!is_browsing.get())>{icon("folder")}"Browse"</button>
            </div>
            <ul class="card rows folders" aria-label="Recent folders" hidden=move || is_browsing.get()>{recent.collect_view()}</ul>
            {move || is_browsing.get().then(|| browse(host, folder))}
            <fieldset class="launchers"><legend>"Program"</legend>{launchers.collect_view()}</fieldset>
        }
        .into_any()
    });
    view! {
        <Dialog title="New pane" class="new-pane" on_close>
            <form class="form" on:submit=start>
                {hosts}
                {choices}
                {text_area("First prompt (optional)", prompt)}
                {worktree.view()}
                {status.view()}
                <div class="actions"><button class="button is-primary" disabled=cannot_start>"Start"</button></div>
            </form>
        </Dialog>
    }
}

/// The folder that is being chosen is kept for each host.
fn folder_key(host: &str) -> String {
    format!("form:new-pane-folder-{host}")
}

/// Shows a folder browser, in which going into a folder chooses it.
fn browse(host: Memo<Option<String>>, folder: RwSignal<String>) -> AnyView {
    let at = RwSignal::new(folder.get_untracked());
    let listing = Fetched::new(move || api::launch::browse(host.get(), at.get()));
    Effect::new(move || _ = listing.get().map(|listed| folder.set(listed.path)));
    let row = move |symbol, label: String, path: String| {
        view! { <li><button type="button" class="row" on:click=move |_| at.set(path.clone())>{icon(symbol)}<span class="clip">{label}</span></button></li> }
    };
    let inside = listing.view("the folder", move |Folder { path, children }| {
        let up = (path != "/").then(|| row("up", "Up".to_owned(), format!("{path}/..")));
        let rows =
            children.iter().map(|name| row("folder", name.clone(), format!("{}/{name}", path.trim_end_matches('/'))));
        view! { <ul class="card rows folders" aria-label="Folders">{up}{rows.collect_view()}</ul> }.into_any()
    });
    let home = move || {
        listing
            .has_failed()
            .then(|| view! { <ul class="card rows folders">{row("folder", "Home".to_owned(), "~".to_owned())}</ul> })
    };
    (inside, home).into_any()
}
