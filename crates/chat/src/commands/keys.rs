//! The one table of keys.

use perch_lua::KeyInfo;
use perch_protocol::{Binding, KeyAction, KeyContext};

use super::table::SOURCE;

/// These are the composer's own. The browser acts on them unless an extension has bound them.
pub(super) const FIXED_KEYS: [(&str, &str); 5] = [
    ("enter", "Send; during a turn the message waits"),
    ("shift+enter", "Start a line"),
    ("tab", "Complete a command, an argument or a path"),
    ("up, down", "Earlier messages, from the first or last line"),
    ("esc", "Close a selector, else interrupt, else clear the input (Up brings it back)"),
];

/// The first binding that fits wins: an extension's before a built-in one, and one for a context before one for any.
pub(super) fn bindings(of_extensions: &[KeyInfo]) -> Vec<Binding> {
    let binding = |(index, key): (usize, &KeyInfo)| {
        let KeyInfo { chord, context, description, source } = key.clone();
        Binding { chord, context, description, action: KeyAction::Extension(index), source }
    };
    let mut bindings: Vec<Binding> = of_extensions.iter().enumerate().map(binding).collect();
    bindings.sort_by_key(|binding| binding.context == KeyContext::Any);
    for built_in in built_in() {
        let is_taken = bindings.iter().any(|other| other.chord == built_in.chord && other.context == KeyContext::Any);
        if !is_taken {
            bindings.push(built_in);
        }
    }
    bindings
}

fn built_in() -> impl Iterator<Item = Binding> {
    let command = |text: &str| KeyAction::Command(text.to_owned());
    let table = [
        ("ctrl+k", KeyContext::Any, "Jump to a chat, a pane or a command, or search", KeyAction::Palette),
        ("alt+m", KeyContext::Any, "Choose the model", command("/model")),
        ("alt+r", KeyContext::Any, "Choose the reasoning level", command("/reasoning")),
        ("alt+n", KeyContext::Any, "Start a new chat here", command("/new")),
        ("alt+q", KeyContext::Any, "Show the queue", command("/queue")),
        ("alt+o", KeyContext::Any, "Collapse or expand tools", KeyAction::CollapseTools),
        ("alt+g", KeyContext::Any, "Write in a large editor", KeyAction::Editor),
        ("alt+l", KeyContext::Any, "Clear the view", KeyAction::ClearView),
        ("ctrl+enter", KeyContext::Turn, "Send now, to steer the turn", KeyAction::Steer),
    ];
    table.into_iter().map(|(chord, context, description, action)| Binding {
        chord: chord.to_owned(),
        context,
        description: description.to_owned(),
        action,
        source: SOURCE.to_owned(),
    })
}
