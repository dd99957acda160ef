//! Which variables and settings hold a secret.

use std::sync::LazyLock;

use regex_lite::Regex;
use url::Url;

use super::formats;

/// Words that make a name a secret's, wherever they stand in it.
#[rustfmt::skip]
const SECRET_WORDS: &[&str] = &[
    "TOKEN", "SECRET", "SECRETS", "KEY", "PASS", "PASSPHRASE", "PAT", "AUTH", "AUTHORIZATION", "CREDENTIAL",
    "CREDENTIALS", "CREDS", "COOKIE", "DSN", "JWT", "SALT", "WEBHOOK",
];

/// Endings that do the same where words are run together, as in `PGPASSWORD`.
const SECRET_ENDINGS: &[&str] =
    &["PASSWORD", "PASSWD", "TOKEN", "SECRET", "APIKEY", "PRIVATEKEY", "AUTHIDENT"];

/// Last words with which a name says where a secret is or what it is like, as in `SSH_AUTH_SOCK`.
#[rustfmt::skip]
const ABOUT_A_SECRET: &[&str] = &[
    "FILE", "PATH", "DIR", "SOCK", "SOCKET", "HELPER", "PROVIDER", "STORE", "ENV", "NAME", "TYPE", "MODE", "METHOD",
    "URL", "URI", "ENDPOINT", "HOST", "DOMAIN", "PREFIX", "HEADER", "TTL", "EXPIRY", "TIMEOUT", "ALGORITHM", "USER",
];

/// Whether a variable or setting is a secret, by its name or by the look of its value.
pub fn is_secret(name: &str, value: &str) -> bool {
    is_secret_name(name)
        || password_in(value).is_some()
        || holds_login(value)
        || formats::tokens(value.as_bytes()).next().is_some()
}

/// A login in the midst of other text: a list of addresses, a connection string or a header.
fn holds_login(value: &str) -> bool {
    static LOGIN: LazyLock<Regex> = LazyLock::new(|| {
        let address = r"://[^/\s:@]*:[^/\s@$][^/\s]*@";
        let setting = r"(password|token|secret|accountkey|api_?key)=[^\s&;$]{4}";
        Regex::new(&format!(r"(?i){address}|{setting}|authorization: ?\w+ \S"))
            .expect("the pattern is valid")
    });
    value.contains(['=', '@', ' ']) && LOGIN.is_match(value)
}

fn is_secret_name(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let name = name.replace("_PWD", "_PASS");
    let words: Vec<_> = name.split(|c: char| !c.is_ascii_alphanumeric()).collect();
    let names_a_secret = |word: &&str| {
        SECRET_WORDS.contains(word) || SECRET_ENDINGS.iter().any(|ending| word.ends_with(ending))
    };
    let is_about_one = words.last().is_some_and(|last| ABOUT_A_SECRET.contains(last));
    // A webhook's address is itself the secret, and `GIT_CONFIG_KEY_0` names a setting.
    words.iter().any(names_a_secret)
        && (!is_about_one || words.contains(&"WEBHOOK"))
        && !words.contains(&"PUBLIC")
        && !name.starts_with("GIT_CONFIG_KEY_")
}

/// The password of an address such as `postgres://app:password@host/db`.
pub(super) fn password_in(value: &str) -> Option<String> {
    Url::parse(value).ok()?.password().map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_and_values_tell_a_secret() {
        for name in [
            "NPM_TOKEN",
            "AWS_SECRET_ACCESS_KEY",
            "PGPASSWORD",
            "apiKey",
            "_authToken",
            "MYSQL_PWD",
        ] {
            assert!(is_secret(name, "value"), "{name}");
        }
        for name in ["PATH", "PWD", "SSH_AUTH_SOCK", "GIT_AUTHOR_NAME", "MAX_TOKENS", "KEYMAP"] {
            assert!(!is_secret(name, "value"), "{name}");
        }
        assert!(is_secret("DATABASE_URL", "postgres://app:hunter2@db/app"));
        assert!(!is_secret("DATABASE_URL", "postgres://db/app"));
    }
}
