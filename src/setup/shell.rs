//! The user's shell: the function that changes directory, and the profile that loads it.

use std::env;
use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use strum::{Display, EnumMessage, IntoStaticStr, VariantArray};

use crate::error::{Context, Result};
use crate::files;

const POSIX: &str = r#"wade() {
    case "${1-} ${2-}" in
    "cd "* | "worktree cd")
        local target
        target="$(command wade "$@")" || return
        if [ -d "$target" ]; then
            builtin cd -- "$target"
        elif [ -n "$target" ]; then
            printf '%s\n' "$target"
        fi
        ;;
    *) command wade "$@" ;;
    esac
}"#;

const FISH: &str = r#"function wade
    if test "$argv[1]" = cd; or test "$argv[1] $argv[2]" = "worktree cd"
        set -l target (command wade $argv)
        or return
        if test -d "$target"
            cd "$target"
        else if test -n "$target"
            printf '%s\n' $target
        end
    else
        command wade $argv
    end
end"#;

#[derive(Clone, Copy, PartialEq, Eq, EnumMessage, IntoStaticStr, VariantArray, Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Shell {
    Bash,
    Zsh,
    Fish,
}

impl Shell {
    /// The one that `$SHELL` names, else bash.
    pub fn current() -> Self {
        let path = PathBuf::from(env::var_os("SHELL").unwrap_or_default());
        [Self::Zsh, Self::Fish]
            .into_iter()
            .find(|it| path.ends_with(it.to_string()))
            .unwrap_or(Self::Bash)
    }

    pub fn function(self) -> &'static str {
        if self == Self::Fish { FISH } else { POSIX }
    }

    pub fn profile(self) -> PathBuf {
        let (variable, default, name) = match self {
            Self::Bash => ("HOME", "~", ".bashrc"),
            Self::Zsh => ("ZDOTDIR", "~", ".zshrc"),
            Self::Fish => ("XDG_CONFIG_HOME", "~/.config", "fish/config.fish"),
        };
        files::directory(variable, default).join(name)
    }

    /// Whether the profile loads what `command` prints.
    pub fn loads(self, command: &str) -> Result<bool> {
        let bytes = files::read(&self.profile())?.unwrap_or_default();
        let is_it = |line: &str| !line.trim_start().starts_with('#') && line.contains(command);
        Ok(String::from_utf8_lossy(&bytes).lines().any(is_it))
    }

    /// Has the profile load what `command` prints. Appending keeps a linked profile a link.
    pub fn load(self, command: &str) -> Result<()> {
        if self.loads(command)? {
            return Ok(());
        }
        let (path, line) = match self {
            Self::Fish => (self.profile(), format!("\n{command} | source\n")),
            _ => (self.profile(), format!("\neval \"$({command})\"\n")),
        };
        files::make_parent(&path)?;
        let file = File::options().create(true).append(true).open(&path);
        file.and_then(|mut file| file.write_all(line.as_bytes()))
            .could_not(format_args!("write `{}`", path.display()))
    }
}
