//! The theme and the switches. What this device has chosen wins over what the config says.

use leptos::prelude::*;
use perch_protocol::{Looks, Switch, Theme};

use super::live::Live;
use crate::{browser, device};

/// `public/start.js` reads this too, so that a page never flashes in the other theme.
const THEME_KEY: &str = "theme";
const SWITCHES_KEY: &str = "switches";

#[derive(Clone, Copy)]
pub struct Preferences {
    pub defaults: Memo<Looks>,
    theme: RwSignal<Option<Theme>>,
    switches: RwSignal<Vec<(Switch, bool)>>,
    collapsed: RwSignal<Option<bool>>,
}

impl Preferences {
    pub fn new(live: Live) -> Self {
        let defaults = Memo::new(move |_| {
            // The controls outlast the chat that they came with, so its project's looks count only while it is shown.
            let shows_chat = live.transcript.status.read().is_some();
            let of_project = live.transcript.controls.read().looks.clone();
            match of_project {
                Some(looks) if shows_chat => looks,
                _ => live.looks.get(),
            }
        });
        let this = Self {
            defaults,
            theme: RwSignal::default(),
            switches: RwSignal::default(),
            collapsed: RwSignal::default(),
        };
        Effect::new(move |ran: Option<()>| {
            if ran.is_none() {
                this.theme.set(browser::load(THEME_KEY).and_then(|word| word.parse().ok()));
                this.switches.set(browser::load_json(SWITCHES_KEY));
            }
            let looks = defaults.read();
            let theme = this.theme.get().unwrap_or(looks.theme);
            let colours = serde_json::to_string(&looks.colours).unwrap_or_default();
            device::paint(theme.word(), &colours);
        });
        this
    }

    pub fn set_theme(self, theme: Theme) {
        browser::store(THEME_KEY, theme.word());
        self.theme.set(Some(theme));
    }

    pub fn is_on(self, switch: Switch) -> bool {
        let chosen = self.switches.read().iter().find(|(own, _)| *own == switch).map(|(_, on)| *on);
        chosen.unwrap_or_else(|| self.defaults.read().switches.contains(&switch))
    }

    pub fn set(self, switch: Switch, on: bool) {
        self.switches.update(|switches| {
            switches.retain(|(own, _)| *own != switch);
            switches.push((switch, on));
            browser::store_json(SWITCHES_KEY, switches);
        });
    }

    pub fn tools_collapsed(self) -> bool {
        self.collapsed.get().unwrap_or_else(|| self.defaults.read().tools_collapsed)
    }

    pub fn toggle_collapsed(self) {
        let was_collapsed = untrack(|| self.tools_collapsed());
        self.collapsed.set(Some(!was_collapsed));
    }
}
