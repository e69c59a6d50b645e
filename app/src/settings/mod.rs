//! Settings: a list of pages, and one of them.

mod audit;
mod checklist;
mod devices;
mod memory;
mod models;
mod notifications;
mod preferences;
mod schedules;
mod voice;

use leptos::prelude::*;
use leptos_router::hooks::use_params_map;

use crate::routes::Section;
use crate::shell::Shell;
use crate::state::use_live;
use crate::ui::{back, icon};

struct Page {
    path: &'static str,
    title: &'static str,
    icon: &'static str,
    view: fn() -> AnyView,
}

static PAGES: [Page; 9] = [
    Page { path: "setup", title: "Get started", icon: "plan", view: || checklist::Checklist().into_any() },
    Page {
        path: "notifications",
        title: "Notifications",
        icon: "bell",
        view: || notifications::Notifications().into_any(),
    },
    Page { path: "panes", title: "Panes", icon: "panes", view: || preferences::PaneSettings().into_any() },
    Page { path: "models", title: "Models", icon: "think", view: || models::Models().into_any() },
    Page { path: "voice", title: "Voice", icon: "mic", view: || voice::Voice().into_any() },
    Page { path: "memory", title: "Memory", icon: "memory", view: || memory::Memory().into_any() },
    Page { path: "schedules", title: "Schedules", icon: "clock", view: || schedules::Schedules().into_any() },
    Page { path: "devices", title: "Devices", icon: "phone", view: || devices::Devices().into_any() },
    Page { path: "audit", title: "Audit log", icon: "file", view: || audit::Audit().into_any() },
];

#[component]
pub fn SettingsPage() -> impl IntoView {
    use_live().show_neither();
    let params = use_params_map();
    let opened = Memo::new(move |_| PAGES.iter().position(|page| params.read().get_str("page") == Some(page.path)));
    let index = Memo::new(move |_| opened.get().unwrap_or(0));
    let links = PAGES.iter().enumerate().map(|(at, page)| {
        view! {
            <li>
                <a class="row" href=format!("/settings/{}", page.path) aria-current=move || (index.get() == at).then_some("page")>
                    {icon(page.icon)}<span class="grow">{page.title}</span>{icon("next")}
                </a>
            </li>
        }
    });
    let links = links.collect_view();
    view! {
        <Shell section=Section::Settings detail=Signal::derive(move || opened.get().is_some())>
            <section class="list" aria-label="Settings">
                <header class="bar"><div class="bar-title"><h1>"Settings"</h1></div></header>
                <div class="scroll"><ul class="card rows">{links}</ul></div>
            </section>
            <section class="detail" aria-label=move || PAGES[index.get()].title>
                <header class="bar">{back("/settings", "Back to settings")}<div class="bar-title"><h1 class="page-name">{move || PAGES[index.get()].title}</h1></div></header>
                <div class="scroll" tabindex="0"><div class="panel settings">{move || (PAGES[index.get()].view)()}</div></div>
            </section>
        </Shell>
    }
}
