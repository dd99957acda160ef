//! The sandbox that wade itself may have been started in, which no child of wade's can leave.

use std::env;

use crate::config::Profile;
use crate::error::Error;
use crate::patterns::says;
use crate::text;

/// What the environment says. Which tool started wade says nothing about it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Parent {
    /// With the variable that shows it.
    Sandboxed(&'static str),
    Unrestricted,
    Unknown,
}

impl Parent {
    pub fn detect() -> Self {
        Self::of(|name| env::var(name).unwrap_or_default())
    }

    fn of(variable: impl Fn(&str) -> String) -> Self {
        let value = |name| variable(name).trim().to_lowercase();
        match value("CODEX_SANDBOX").as_str() {
            "danger-full-access" | "disabled" | "none" | "off" => Self::Unrestricted,
            "" => ["CODEX_SANDBOX_NETWORK_DISABLED", "SANDBOX_RUNTIME"]
                .into_iter()
                .find(|name| matches!(value(name).as_str(), "1" | "true" | "yes" | "on"))
                .map_or(Self::Unknown, Self::Sandboxed),
            _ => Self::Sandboxed("CODEX_SANDBOX"),
        }
    }

    /// What to say, before going on, if `profile` wants a freedom that wade does not have to give.
    ///
    /// `command` is the command without its profile flags, such as `wade implement 42`.
    pub fn conflict(self, profile: &Profile, command: &str) -> Option<Error> {
        let Self::Sandboxed(variable) = self else { return None };
        let message = format!(
            "wade is inside a sandbox (`{variable}` is set), so {} will be too",
            profile.tool
        );
        (!profile.sandbox).then(|| {
            Error::usage(message)
                .hint("for an unrestricted session, run this in a terminal of your own")
                .next(format!("{command} {}", text::shell_line(profile.flags().arguments())))
        })
    }

    /// Adds the sandbox to the `error` of a start that failed, as firmly as the evidence allows.
    pub fn explain(self, error: Error) -> Error {
        const CERTAIN: &[&str] = &["sandbox denied", "sandbox policy", "seatbelt", "landlock"];
        const LIKELY: &[&str] =
            &["permission denied", "not permitted", "read-only", "network", "connect"];
        let said = error.to_string();
        let cause = match self {
            Self::Sandboxed(_) if says(&said, CERTAIN) => "refused it",
            Self::Sandboxed(_) if says(&said, LIKELY) => "may be the cause",
            _ => return error,
        };
        error.hint(format!(
            "the sandbox that wade was started in {cause}; try a terminal of your own"
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Permission;

    fn parent(variables: &[(&str, &str)]) -> Parent {
        Parent::of(|name| variables.iter().find(|it| it.0 == name).map_or("", |it| it.1).to_owned())
    }

    #[test]
    fn only_a_sandbox_s_own_variables_count() {
        let offline = ("CODEX_SANDBOX_NETWORK_DISABLED", "1");
        assert_eq!(parent(&[("CODEX_THREAD_ID", "t")]), Parent::Unknown);
        assert_eq!(parent(&[("CODEX_SANDBOX", "off"), offline]), Parent::Unrestricted);
        assert_eq!(parent(&[("CODEX_SANDBOX", "seatbelt")]), Parent::Sandboxed("CODEX_SANDBOX"));
        assert_eq!(parent(&[offline]), Parent::Sandboxed(offline.0));
    }

    #[test]
    fn an_unrestricted_launch_gets_the_command_for_a_host_terminal() {
        let (inside, tool, model) = (Parent::Sandboxed("X"), "codex".into(), Some("a b".into()));
        let mut profile = Profile {
            tool,
            model,
            effort: None,
            permission: Permission::Yolo,
            sandbox: false,
            timeout: None,
        };
        assert_eq!(
            inside.conflict(&profile, "wade implement 42").unwrap().next.unwrap(),
            "wade implement 42 --ai codex --model 'a b' --permission-mode yolo --no-sandbox"
        );
        assert!(Parent::Unknown.conflict(&profile, "wade").is_none());
        profile.sandbox = true;
        assert!(inside.conflict(&profile, "wade").is_none());
    }

    #[test]
    fn the_sandbox_is_blamed_only_on_evidence() {
        let hint = |parent: Parent, said| parent.explain(Error::failed(said)).hint;
        let inside = Parent::Sandboxed("X");
        assert!(hint(inside, "Seatbelt: no").unwrap().contains("refused it"));
        assert!(hint(inside, "Permission denied").unwrap().contains("may be"));
        assert_eq!((hint(inside, "No such file"), hint(Parent::Unknown, "landlock")), (None, None));
    }
}
