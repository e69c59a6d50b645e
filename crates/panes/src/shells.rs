//! The shell integration, by which a shell tells Perch each command's exit status.

pub const BASH: &str = include_str!("../shell/init.bash");
pub const ZSH: &str = include_str!("../shell/init.zsh");
pub const FISH: &str = include_str!("../shell/init.fish");
