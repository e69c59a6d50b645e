//! The theme and the switches: what the config says, under what this device has chosen.

use leptos::prelude::*;
use perch_protocol::{Looks, Switch, Theme};

use crate::live::Live;
use crate::{browser, device};

/// `public/start.js` reads this too, so that a page never flashes in the other theme.
const THEME: &str = "theme";
const SWITCHES: &str = "switches";

#[derive(Clone, Copy)]
pub struct Preferences {
    pub defaults: Memo<Looks>,
    theme: RwSignal<Option<Theme>>,
    switches: RwSignal<Vec<(Switch, bool)>>,
    collapsed: RwSignal<Option<bool>>,
}

impl Preferences {
    pub fn new(live: Live) -> Self {
        let of_project =
            move || live.transcript.status.read().as_ref().and(live.transcript.controls.read().looks.clone());
        let defaults = Memo::new(move |_| of_project().unwrap_or_else(|| live.looks.get()));
        let this = Self {
            defaults,
            theme: RwSignal::default(),
            switches: RwSignal::default(),
            collapsed: RwSignal::default(),
        };
        Effect::new(move |ran: Option<()>| {
            if ran.is_none() {
                this.theme.set(browser::load(THEME).and_then(|word| word.parse().ok()));
                this.switches.set(browser::load_json(SWITCHES));
            }
            let looks = defaults.read();
            device::paint(
                this.theme.get().unwrap_or(looks.theme).word(),
                &serde_json::to_string(&looks.colours).unwrap_or_default(),
            );
        });
        this
    }

    pub fn set_theme(self, theme: Theme) {
        browser::store(THEME, theme.word());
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
            browser::store_json(SWITCHES, switches);
        });
    }

    pub fn tools_collapsed(self) -> bool {
        self.collapsed.get().unwrap_or_else(|| self.defaults.read().tools_collapsed)
    }

    pub fn toggle_collapsed(self) {
        self.collapsed.set(Some(!untrack(|| self.tools_collapsed())));
    }
}
