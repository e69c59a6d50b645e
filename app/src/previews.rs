//! Offers the web apps that run in panes, and shows one in a frame.

use std::time::Duration;

use leptos::prelude::*;
use perch_protocol::{Card, OpenPort};

use crate::api;
use crate::state::{Live, use_live};
use crate::ui::{Dialog, Fetched, every, icon, loading, problem};

const BETWEEN_LOOKS: Duration = Duration::from_secs(5);

#[derive(Clone, Copy)]
pub struct Previews {
    live: Live,
    ports: RwSignal<Vec<OpenPort>>,
    /// This is no part of the address, since nothing may be exposed by a mere link.
    shown: RwSignal<Option<OpenPort>>,
    is_followed: StoredValue<bool>,
}

impl Previews {
    /// Lets all views of a page offer previews, and gives the sheet that shows them.
    pub fn provide() -> AnyView {
        let (ports, shown) = Default::default();
        provide_context(Self { live: use_live(), ports, shown, is_followed: StoredValue::new(false) });
        let on_close = Callback::new(move |()| shown.set(None));
        (move || shown.get().map(|port| view! { <PreviewSheet port on_close /> })).into_any()
    }

    /// Keeps the ports up to date for as long as the caller is drawn, unless another view does that already.
    pub fn follow() -> Self {
        let this = expect_context::<Self>();
        if this.is_followed.get_value() {
            return this;
        }
        this.is_followed.set_value(true);
        on_cleanup(move || _ = this.is_followed.try_set_value(false));
        let servers = Memo::new(move |_| this.live.cards.read().iter().filter(|card| card.serves).count());
        let fetched = Fetched::new(move || {
            servers.with(|_| ());
            api::projects::list_ports()
        });
        every(BETWEEN_LOOKS, move || fetched.refresh_if_idle());
        Effect::new(move || this.ports.set(fetched.get().unwrap_or_default()));
        this
    }

    /// Gives the ports of the panes whose cards pass a test.
    pub fn ports_of(self, is_meant: impl Fn(&Card) -> bool) -> Vec<OpenPort> {
        let ports = self.ports.get();
        if ports.is_empty() {
            return ports;
        }
        let cards = self.live.cards.read();
        ports.into_iter().filter(|port| cards.iter().any(|card| card.id == port.pane && is_meant(card))).collect()
    }

    pub fn buttons(self, ports: Memo<Vec<OpenPort>>) -> AnyView {
        let button = move |port: OpenPort| {
            let label = format!("Open :{}", port.port);
            view! {
                <button class="button open-port" disabled=move || self.live.is_offline() on:click=move |_| self.shown.set(Some(port.clone()))>{label}{icon("open")}</button>
            }
        };
        (move || ports.get().into_iter().map(button).collect_view()).into_any()
    }
}

#[component]
fn PreviewSheet(port: OpenPort, on_close: Callback<()>) -> impl IntoView {
    let title = format!("Preview of :{}", port.port);
    let port = StoredValue::new(port);
    // It is opened once for each tap, and not again when the connection returns, which would reload the app.
    let opened = RwSignal::new(None);
    let open = move || {
        let OpenPort { pane, port } = port.get_value();
        opened.set(None);
        leptos::task::spawn_local(
            async move { _ = opened.try_set(Some(api::projects::open_preview(pane, port).await)) },
        );
    };
    Effect::new(open);
    let frame = move || match opened.get() {
        None => loading("the app"),
        Some(Err(error)) => problem(error.message.clone()),
        Some(Ok(preview)) => view! {
            <iframe title="The app" src=preview.url sandbox="allow-scripts allow-same-origin allow-forms"></iframe>
        }
        .into_any(),
    };
    let tab_url = move || Some(opened.get()?.ok()?.tab_url);
    view! {
        <Dialog title class="is-full preview" on_close>
            {frame}
            <div class="actions">
                <button class="button" on:click=move |_| open()>{icon("retry")}"Reload"</button>
                {move || tab_url().map(|href| view! { <a class="button" href=href target="_blank" rel="noopener noreferrer">"Open in a tab"{icon("open")}</a> })}
            </div>
        </Dialog>
    }
}
