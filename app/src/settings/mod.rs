//! Settings: a list of pages, and one of them.

mod audit;
mod checklist;
mod devices;
mod memory;
mod models;
mod notifications;
mod preferences;
mod schedules;

use leptos::prelude::*;
use leptos::task::spawn_local;
use leptos_router::hooks::use_params_map;

use crate::api::ApiError;
use crate::live::{Link, use_live};
use crate::shell::{Section, Shell};
use crate::ui::{back, icon, loading, problem};

struct Page {
    path: &'static str,
    title: &'static str,
    icon: &'static str,
    view: fn() -> AnyView,
}

static PAGES: [Page; 8] = [
    Page { path: "setup", title: "Get started", icon: "plan", view: || checklist::Checklist().into_any() },
    Page {
        path: "notifications",
        title: "Notifications",
        icon: "bell",
        view: || notifications::Notifications().into_any(),
    },
    Page { path: "panes", title: "Panes", icon: "panes", view: || preferences::PaneSettings().into_any() },
    Page { path: "models", title: "Models", icon: "think", view: || models::Models().into_any() },
    Page { path: "memory", title: "Memory", icon: "memory", view: || memory::Memory().into_any() },
    Page { path: "schedules", title: "Schedules", icon: "clock", view: || schedules::Schedules().into_any() },
    Page { path: "devices", title: "Devices", icon: "phone", view: || devices::Devices().into_any() },
    Page { path: "audit", title: "Audit log", icon: "file", view: || audit::Audit().into_any() },
];

#[component]
pub fn SettingsPage() -> impl IntoView {
    use_live().show(Signal::stored(None), Signal::stored(None));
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
                <header class="bar">{back("/settings", "Back to settings")}<div class="bar-title"><h2>{move || PAGES[index.get()].title}</h2></div></header>
                <div class="scroll" tabindex="0"><div class="panel settings">{move || (PAGES[index.get()].view)()}</div></div>
            </section>
        </Shell>
    }
}

/// What a page fetches when it opens, when the connection returns, and on [`Fetched::refresh`].
pub struct Fetched<T: Send + Sync + 'static> {
    value: RwSignal<Option<Result<T, ApiError>>>,
    again: Trigger,
}

impl<T: Send + Sync> Clone for Fetched<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: Send + Sync> Copy for Fetched<T> {}

impl<T: Send + Sync> Fetched<T> {
    fn new<F: Future<Output = Result<T, ApiError>> + 'static>(fetch: impl Fn() -> F + 'static) -> Self {
        let (link, this) = (use_live().link, Self { value: RwSignal::new(None), again: Trigger::new() });
        Effect::new(move || {
            this.again.track();
            if link.get() == Link::Live {
                let fetching = fetch();
                spawn_local(async move { _ = this.value.try_set(Some(fetching.await)) });
            }
        });
        this
    }

    fn refresh(self) {
        self.again.notify();
    }

    fn view(self, what: &'static str, draw: impl Fn(&T) -> AnyView + Send + 'static) -> impl IntoView {
        move || match &*self.value.read() {
            None => loading(what),
            Some(Err(error)) => problem(error.message.clone()),
            Some(Ok(value)) => draw(value),
        }
    }
}

/// What became of the last thing that a form did.
#[derive(Clone, Copy, Default)]
struct Status(RwSignal<Option<Result<String, ApiError>>>);

impl Status {
    fn attempt(self, deed: impl Future<Output = Result<String, ApiError>> + 'static) {
        self.0.set(Some(Ok("Working…".to_owned())));
        spawn_local(async move { _ = self.0.try_set(Some(deed.await)) });
    }

    fn view(self) -> AnyView {
        let shown = move || {
            self.0.get().map(|result| {
                result.map_or_else(
                    |error| problem(error.message.clone()),
                    |text| view! { <p class="meta">{text}</p> }.into_any(),
                )
            })
        };
        view! { <div role="status">{shown}</div> }.into_any()
    }
}
