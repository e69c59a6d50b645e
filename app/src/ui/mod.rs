//! Small parts that several features share.

mod confirm;
mod deed;
mod dialog;
mod fetched;
mod field;
mod form;
mod headings;
mod icons;
mod kept;
mod key_queue;
mod keyboard;
mod messages;
mod navigation;
mod scroll;
mod time;
mod timer;
mod voice;

pub use self::confirm::{replace_dialog, second_tap};
pub use self::deed::Deed;
pub use self::dialog::{ChoiceList, Dialog, Selector, fuzzy, moved};
pub use self::fetched::{Fetched, Status};
pub use self::field::{Draft, Field};
pub use self::form::{AttachButton, select_input, text_area, text_input};
pub use self::headings::{counts, section_title, two_lines};
#[cfg(feature = "ssr")]
pub use self::icons::ICONS;
pub use self::icons::{icon, perch_tile, tile};
pub use self::kept::{Kept, kept};
pub use self::key_queue::KeyQueue;
pub use self::keyboard::chord;
pub use self::messages::{Empty, loading, problem, with_code};
pub use self::navigation::{back, tab};
pub use self::scroll::StickToEnd;
pub use self::time::{age, ago, moment};
pub use self::timer::every;
pub use self::voice::{call_button, dictate_button, read_button};
