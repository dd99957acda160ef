//! Which variables and settings hold a secret.

use std::path::Path;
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
    "FILE", "PATH", "DIR", "SOCK", "SOCKET", "HELPER", "PROVIDER", "PROVIDERS", "STORE", "ENV", "NAME", "TYPE", "MODE",
    "METHOD", "URL", "URI", "ENDPOINT", "HOST", "DOMAIN", "PREFIX", "HEADER", "TTL", "EXPIRY", "TIMEOUT", "ALGORITHM",
    "USER",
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

/// The secret parts of a variable or setting, line by line.
pub(super) fn of_setting(name: &str, value: &str) -> Vec<String> {
    let parts = match password_in(value) {
        Some(password) => vec![password],
        None if is_secret_name(name) => value.lines().map(|line| line.trim().to_owned()).collect(),
        None => Vec::new(),
    };
    parts.into_iter().filter(|part| !is_ordinary(part)).collect()
}

/// The secrets of a file of settings in any usual syntax, or of a file that is one key.
///
/// Such a file also holds ports, hosts and modes, which the code is free to repeat.
pub(super) fn of_file(text: &str) -> Vec<String> {
    static SETTING: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"([\w.-]+)["']?[ \t]*[=:][ \t]*(?:"([^"\n]*)"|'([^'\n]*)'|([^\s"]+))"#)
            .expect("the pattern is valid")
    });
    let mut found = Vec::new();
    for setting in SETTING.captures_iter(text) {
        let value = (2..=4).find_map(|group| setting.get(group)).map_or("", |it| it.as_str());
        found.extend(of_setting(&setting[1], value));
        if looks_random(value) {
            found.push(value.to_owned());
        }
    }
    let whole_lines = text.lines().map(str::trim).filter(|line| looks_random(line));
    found.into_iter().chain(whole_lines.map(str::to_owned)).collect()
}

/// A long word of letters and many digits, or of both cases, as no name or address is.
fn looks_random(value: &str) -> bool {
    let value = value.trim_end_matches('=');
    let is_dense = |word: &str| {
        let count = |wanted: fn(&u8) -> bool| word.bytes().filter(wanted).count();
        let digits = count(u8::is_ascii_digit);
        let rarer_case = count(u8::is_ascii_uppercase).min(count(u8::is_ascii_lowercase));
        word.len() >= 12 && digits < word.len() && (digits >= 4 || (digits > 0 && rarer_case >= 4))
    };
    value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/_-.".contains(&byte))
        && !is_ordinary(value)
        && value.split(['-', '_', '.', '/']).any(is_dense)
}

/// A path, a reference to another variable, a PEM header, or a word that a sample file would hold.
fn is_ordinary(value: &str) -> bool {
    const STAND_INS: [&str; 7] =
        ["password", "postgres", "changeme", "required", "disabled", "development", "localhost"];
    let is_path =
        value.starts_with(['.', '~']) || (value.starts_with('/') && Path::new(value).exists());
    is_path || value.starts_with("${") || value.starts_with("-----") || STAND_INS.contains(&value)
}

/// The password of an address such as `postgres://app:password@host/db`.
fn password_in(value: &str) -> Option<String> {
    Url::parse(value).ok()?.password().map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_gives_its_secrets_and_not_its_other_settings() {
        let text = "NODE_ENV=development\nHOST=staging-01.example.com\nPASSWORD=postgres\n\
                    export API_KEY='open sesame' # ours\nDB=postgres://app:tiger-lily@db/app\n\
                    LICENCE=a1b2c3d4e5f6a7b8\n  \"clientSecret\": \"from-json\",\ntoken: from-yaml\n\
                    0f1e2d3c4b5a69788796a5b4\n";
        let expected =
            "open sesame,tiger-lily,a1b2c3d4e5f6a7b8,from-json,from-yaml,0f1e2d3c4b5a69788796a5b4";
        assert_eq!(of_file(text).join(","), expected);
    }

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
