//! Running wade in a window of its own, and opening a page in the browser.

use std::env;
use std::path::Path;

use crate::config::Config;
use crate::error::{Error, Result};
use crate::files;
use crate::process::{Launch, Nature};
use crate::text::{shell_line, shell_word};

/// A variable that shows where wade runs, and the command that opens a window there for a program.
const TERMINALS: &[(&str, &[&str])] = &[
    ("TMUX", &["tmux", "new-window", "-d", "-n", "{title}", "--"]),
    ("WEZTERM_PANE", &["wezterm", "cli", "spawn", "--new-window", "--"]),
    ("KITTY_WINDOW_ID", &["kitty", "--detach", "--title", "{title}"]),
    ("GHOSTTY_BIN_DIR", GHOSTTY),
    ("GNOME_TERMINAL_SCREEN", &["gnome-terminal", "--title", "{title}", "--"]),
    ("KONSOLE_VERSION", &["konsole", "-e"]),
];

/// On macOS its program opens no window.
const GHOSTTY: &[&str] = if cfg!(target_os = "macos") {
    &["open", "-na", "Ghostty", "--args", "-e"]
} else {
    &["ghostty", "-e"]
};

const MACOS_TERMINAL: &[&str] = &[
    "osascript",
    "-e",
    "on run argv",
    "-e",
    r#"tell application "Terminal" to do script (item 1 of argv)"#,
    "-e",
    "end run",
    "{line}",
];

/// The command that opens a window, to which the program to run there is added.
pub fn opener(config: &Config) -> Option<Vec<String>> {
    if !config.terminal.command.is_empty() {
        return Some(config.terminal.command.clone());
    }
    let on_macos = cfg!(target_os = "macos").then_some(&("TERM_PROGRAM", MACOS_TERMINAL));
    let (_, words) = TERMINALS.iter().chain(on_macos).find(|(variable, words)| {
        env::var_os(variable).is_some() && which::which(words[0]).is_ok()
    })?;
    Some(words.iter().map(|&word| word.to_owned()).collect())
}

/// Opens a window that runs wade with `arguments` in `directory`.
pub async fn open(
    opener: &[String],
    title: &str,
    directory: &Path,
    arguments: &[String],
) -> Result<()> {
    let wade = files::program()?;
    let command = format!("{} {}", shell_word(wade), shell_line(arguments));
    // A window that closed at once would take the error with it.
    let line = format!(
        "cd {} && {command} || {{ echo 'Press Enter to close.'; read -r _; }}",
        shell_word(directory)
    );
    let (program, words) =
        opener.split_first().ok_or_else(|| Error::usage("`terminal.command` is empty"))?;
    let mut launch = Launch::new(program, directory, Nature::Query);
    launch.command.args(
        words.iter().map(|word| {
            if word == "{line}" { line.clone() } else { word.replace("{title}", title) }
        }),
    );
    if !words.iter().any(|word| word == "{line}") {
        launch.command.args(["/bin/sh", "-c", &line]);
    }
    launch.detach().await
}

pub async fn browse(url: &str) -> Result<()> {
    let mut launch = Launch::new(
        if cfg!(target_os = "macos") { "open" } else { "xdg-open" },
        Path::new("/"),
        Nature::Query,
    );
    launch.command.arg(url);
    launch.detach().await
}
