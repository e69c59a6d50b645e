//! Opens the one WebSocket, checks that it still works, and opens it again when it does not.
//!
//! After a phone has slept, a dead socket may still claim to be open. Only an answer proves it.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use gloo::events::EventListener;
use gloo::timers::callback::{Interval, Timeout};
use leptos::prelude::*;
use leptos::task::spawn_local;
use perch_protocol::{CLOSE_REVOKED, ClientMessage, Cursor, ProblemCode, Timestamp};
use wasm_bindgen::JsCast;
use web_sys::{CloseEvent, EventTarget, MessageEvent, WebSocket};

use super::live::{Link, Live};
use super::signal::set_if_changed;
use crate::{api, browser, device};

/// This is well under the minute after which proxies close a silent connection.
const HEARTBEAT_MS: u32 = 20_000;
const ANSWER_MS: u32 = 8_000;
const ANSWER_AFTER_WAKING_MS: u32 = 1_500;
const FIRST_RETRY_MS: u32 = 250;
const LONGEST_RETRY_MS: u32 = 8_000;
/// Input is reported no more often than this, so that typing does not flood the socket.
const ATTENTION_INTERVAL: Duration = Duration::from_secs(5);
const CLOCK_MS: u32 = 5_000;

struct Socket {
    live: Live,
    open: RefCell<Option<(WebSocket, [EventListener; 2])>>,
    /// One timer serves as the deadline for an answer and as the wait for the next try, so each cancels the other.
    timer: RefCell<Option<Timeout>>,
    failures: Cell<u32>,
}

pub fn keep_socket_open(live: Live) {
    Effect::new(move || {
        let socket = Rc::new(Socket { live, open: RefCell::default(), timer: RefCell::default(), failures: 0.into() });
        socket.connect();
        socket.ask_for_what_is_shown();
        socket.report_attention();

        let for_heartbeat = socket.clone();
        Interval::new(HEARTBEAT_MS, move || for_heartbeat.ping(ANSWER_MS)).forget();
        Interval::new(CLOCK_MS, move || live.tick()).forget();
        socket.wake_on(&document(), "visibilitychange");
        for event in ["pageshow", "online", "offline"] {
            socket.wake_on(&window(), event);
        }
    });
}

impl Socket {
    fn ask_for_what_is_shown(self: &Rc<Self>) {
        let live = self.live;
        let for_pane = self.clone();
        let for_chat = self.clone();
        Effect::new(move || {
            let pane = live.watched.get();
            if live.link.get() == Link::Live {
                for_pane.send(&ClientMessage::Watch(pane));
            }
        });
        let for_conversation = self.clone();
        Effect::new(move || {
            let pane = live.conversation.pane.get();
            if live.link.get() == Link::Live {
                for_conversation.send(&ClientMessage::Read(pane));
            }
        });
        Effect::new(move || {
            let cursor = live.followed.get().map(|session| Cursor { session, after: live.transcript.cursor() });
            if live.link.get() == Link::Live {
                for_chat.send(&ClientMessage::Follow(cursor));
            }
        });
    }

    /// Pushes are held back only while a person really uses a visible page.
    fn report_attention(self: &Rc<Self>) {
        let touched_at = self.live.touched_at;
        for event in ["pointerdown", "keydown", "wheel", "visibilitychange"] {
            let socket = self.clone();
            let report = move |_: &web_sys::Event| {
                if !browser::is_visible() {
                    touched_at.set(Timestamp(0));
                    socket.send(&ClientMessage::Looking(false));
                } else if event != "visibilitychange"
                    && browser::now().since(touched_at.get_untracked()) > ATTENTION_INTERVAL
                {
                    touched_at.set(browser::now());
                    socket.send(&ClientMessage::Looking(true));
                }
            };
            EventListener::new(&document(), event, report).forget();
        }
    }

    fn connect(self: &Rc<Self>) {
        self.close();
        let query = self.live.idle_mark.get_value().map(|mark| format!("?idle_mark={mark}")).unwrap_or_default();
        let url = browser::socket_url() + &query;
        let Ok(socket) = WebSocket::new_with_str_sequence(&url, &device::socket_protocols()) else {
            return self.reconnect_later();
        };
        let for_message = self.clone();
        let for_close = self.clone();
        let listeners = [
            EventListener::new(&socket, "message", move |event| for_message.receive(event)),
            EventListener::new(&socket, "close", move |event| match event.dyn_ref().map(CloseEvent::code) {
                Some(CLOSE_REVOKED) => device::sign_out(),
                _ => for_close.reconnect_later(),
            }),
        ];
        self.open.replace(Some((socket, listeners)));
        self.set_timer(ANSWER_MS, Self::reconnect_later);
    }

    fn receive(&self, event: &web_sys::Event) {
        self.timer.take();
        self.failures.set(0);
        let text = event.dyn_ref().and_then(|event: &MessageEvent| event.data().as_string()).unwrap_or_default();
        untrack(|| self.live.receive(&text));
    }

    fn wake_on(self: &Rc<Self>, target: &EventTarget, event: &'static str) {
        let socket = self.clone();
        EventListener::new(target, event, move |_| socket.wake()).forget();
    }

    fn wake(self: &Rc<Self>) {
        if !browser::is_visible() {
            return;
        }
        self.live.tick();
        if self.open.borrow().is_none() { self.connect() } else { self.ping(ANSWER_AFTER_WAKING_MS) }
    }

    fn ping(self: &Rc<Self>, patience_ms: u32) {
        if self.live.link.get_untracked() == Link::Live {
            self.send(&ClientMessage::Ping);
            self.set_timer(patience_ms, Self::reconnect_later);
        }
    }

    fn reconnect_later(self: &Rc<Self>) {
        self.close();
        set_if_changed(self.live.link, Link::Offline);
        let earlier_failures = self.failures.get();
        self.failures.set(earlier_failures + 1);
        let wait_ms = FIRST_RETRY_MS << earlier_failures.min(8);
        self.set_timer(wait_ms.min(LONGEST_RETRY_MS), Self::connect);
        // A socket is not told why it was refused, so a plain request finds out whether the device is signed out.
        if earlier_failures > 0 {
            spawn_local(async {
                if api::devices::list().await.is_err_and(|error| error.code == ProblemCode::SignedOut) {
                    device::sign_out();
                }
            });
        }
    }

    fn close(&self) {
        if let Some((socket, _listeners)) = self.open.take() {
            let _ = socket.close();
        }
    }

    fn set_timer(self: &Rc<Self>, ms: u32, then: fn(&Rc<Self>)) {
        let socket = self.clone();
        self.timer.replace(Some(Timeout::new(ms, move || then(&socket))));
    }

    fn send(&self, message: &ClientMessage) {
        let open = self.open.borrow();
        let Some((socket, _listeners)) = &*open else { return };
        let Ok(text) = serde_json::to_string(message) else { return };
        if socket.ready_state() == WebSocket::OPEN {
            // A failure needs no handling here, since a close or the heartbeat's deadline follows it.
            let _ = socket.send_with_str(&text);
        }
    }
}
