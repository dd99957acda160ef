//! The version of an installed tool.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::process::{Launch, Nature};

const PATIENCE: Duration = Duration::from_secs(20);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub u32, pub u32, pub u32);

/// The versions that matter for one tool.
#[derive(Clone, Copy, Debug)]
pub struct Versions {
    /// The one that wade has been run with.
    pub tried: Version,
    /// The first that runs wade's guard, where earlier ones are known not to.
    pub oldest: Option<Version>,
}

impl Version {
    /// What `program --version` says, asked once.
    pub async fn of(program: &Path) -> Option<Self> {
        thread_local!(static KNOWN: RefCell<HashMap<PathBuf, Option<Version>>> = RefCell::default());
        if let Some(known) = KNOWN.with_borrow(|known| known.get(program).copied()) {
            return known;
        }
        let mut launch = Launch::new(program, Path::new("/"), Nature::Query).timeout(PATIENCE);
        launch.command.arg("--version");
        let said = launch.capture(1 << 20).await.ok()?.stdout;
        let version = Self::first_in(&String::from_utf8_lossy(&said));
        KNOWN.with_borrow_mut(|known| known.insert(program.to_owned(), version));
        version
    }

    fn first_in(text: &str) -> Option<Self> {
        text.split(|c: char| !c.is_ascii_digit() && c != '.').find_map(|word| {
            let mut numbers = word.split('.').map(|number| number.parse().ok());
            let version = Self(numbers.next()??, numbers.next()??, numbers.next()??);
            // A build from source calls itself that.
            (version != Self(0, 0, 0)).then_some(version)
        })
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.0, self.1, self.2)
    }
}
