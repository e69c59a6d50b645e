use leptos::prelude::*;
use leptos::task::spawn_local;
use perch_protocol::{Device, DeviceId, DeviceKind, Pairing};

use crate::state::use_live;
use crate::ui::{Fetched, icon, problem};
use crate::{api, browser, device};

#[component]
pub fn Devices() -> impl IntoView {
    let live = use_live();
    let invitation = RwSignal::new(None);
    let devices = Fetched::new(move || {
        // While an invitation is shown, the device that takes it should appear.
        if invitation.read().is_some() {
            live.now.track();
        }
        api::devices::list()
    });
    let browsers = Memo::new(move |_| {
        devices.with(|all| all.iter().filter(|one| one.kind == DeviceKind::Browser).map(|one| one.paired_at).max())
    });
    let was_used = RwSignal::new(false);
    let spend = move |latest: &Option<_>, before: Option<&Option<_>>, _| {
        if before.is_some_and(|before| before.is_some() && latest > before) && invitation.write().take().is_some() {
            was_used.set(true);
        }
    };
    Effect::watch(move || browsers.get(), spend, false);
    let confirming = RwSignal::new(None::<DeviceId>);
    let error = RwSignal::new(None);
    let revoke = move |id: DeviceId| {
        spawn_local(async move {
            let is_own = id == live.device.get_value();
            match api::devices::revoke(id).await {
                Ok(()) if is_own => device::sign_out(),
                Ok(()) => {
                    invitation.try_set(None);
                    devices.refresh();
                }
                Err(failure) => _ = error.try_set(Some(failure.message.clone())),
            }
        });
    };
    let row = move |device: &Device| {
        let id = device.id.clone();
        let is_own = device.id == live.device.get_value();
        let is_sure = confirming.read().as_ref() == Some(&id);
        let verb = if is_own { "Sign out" } else { "Revoke" };
        let seen = if is_own {
            "This device".to_owned()
        } else {
            format!("Last seen {}", browser::date_and_time(device.seen_at))
        };
        let click = move |_| if is_sure { revoke(id.clone()) } else { confirming.set(Some(id.clone())) };
        let text = if is_sure { format!("Really {}", verb.to_lowercase()) } else { verb.to_owned() };
        view! {
            <li class="row is-tall">
                {icon(if device.kind == DeviceKind::Token { "shell" } else { "laptop" })}
                <span class="grow"><b class="clip">{device.name.clone()}</b><span class="meta">{seen}</span></span>
                <button class="button" class:is-danger=is_sure aria-label=format!("{text} {}", device.name) on:click=click>{text.clone()}</button>
            </li>
        }
    };
    let invite = move |_| {
        spawn_local(async move {
            match api::devices::invite().await {
                Ok(pairing) => _ = (invitation.try_set(Some(pairing)), error.try_set(None), was_used.try_set(false)),
                Err(failure) => _ = error.try_set(Some(failure.message.clone())),
            }
        });
    };
    view! {
        <p class="meta">"Each of these can read your panes and type into them. Revoking one disconnects it at once."</p>
        {devices.view("the devices", move |devices| view! { <ul class="card rows">{devices.iter().map(row).collect_view()}</ul> }.into_any())}
        {move || error.get().map(problem)}
        <button class="button is-primary" disabled=move || live.is_offline() on:click=invite>{icon("plus")}"Pair another device"</button>
        <div role="status">{move || was_used.get().then(|| view! { <p class="meta">"A device has been paired, and that code is spent."</p> })}</div>
        {move || invitation.get().map(|pairing| view! { <Invitation pairing /> })}
    }
}

#[component]
fn Invitation(pairing: Pairing) -> impl IntoView {
    let now = use_live().now;
    let expires_at = pairing.expires_at;
    let validity = move || match now.get() < expires_at {
        true => format!("Good for one device, until {}.", browser::clock(expires_at)),
        false => "This code has expired.".to_owned(),
    };
    view! {
        <div class="card invitation">
            <div class="qr" role="img" aria-label="The pairing link as a QR code" inner_html=pairing.qr_svg></div>
            <div class="stack">
                <p>"Scan this, or type the code inside the installed app."</p>
                <p class="pairing-code mono">{pairing.code}</p>
                <p class="pairing-link mono">{pairing.link}</p>
                <p class="meta">{validity}</p>
            </div>
        </div>
    }
}
