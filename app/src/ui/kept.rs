//! What is typed into a form, kept through a tap outside it, a reload and a failure.

use std::ops::Deref;

use leptos::prelude::*;

use crate::browser;

/// The text of one field. It is stored for as long as it differs from what the field began with.
#[derive(Clone, Copy)]
pub struct Kept {
    text: RwSignal<String>,
    key: StoredValue<String>,
}

pub fn kept(key: impl std::fmt::Display, initial: String) -> Kept {
    keep(format!("form:{key}"), initial)
}

fn keep(key: String, initial: String) -> Kept {
    let this = Kept { text: RwSignal::new(initial.clone()), key: StoredValue::new(key) };
    Effect::new(move |ran: Option<()>| {
        let key = this.key.read_value();
        // A mark goes in front, since a field that was emptied must stay empty.
        if let Some(stored) = browser::load(&key).filter(|_| ran.is_none()) {
            this.text.set(stored.chars().skip(1).collect());
        }
        let text = this.text.get();
        browser::store(&key, &if text == initial { String::new() } else { format!("={text}") });
    });
    this
}

impl Kept {
    /// The form has done its job, so its text is not brought back.
    pub fn forget(self) {
        self.key.try_with_value(|key| browser::store(key, ""));
    }
}

impl Deref for Kept {
    type Target = RwSignal<String>;

    fn deref(&self) -> &RwSignal<String> {
        &self.text
    }
}
