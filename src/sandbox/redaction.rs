//! Taking the secrets out of settings, and leaving the addresses in.

use std::sync::LazyLock;

use regex_lite::{Captures, Regex};

use crate::secrets;

/// Whether a variable or a setting holds a secret. A switch does not, nor a reference to a variable.
pub fn is_secret(name: &str, value: &str) -> bool {
    let is_plain = matches!(value, "" | "0" | "1" | "true" | "false") || value.starts_with("${");
    !is_plain && secrets::is_secret(name, value)
}

/// `text` with the user and password taken out of each web address.
pub fn without_logins(text: &str) -> String {
    static LOGIN: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(https?://)[^/\s]+@").expect("the pattern is valid"));
    LOGIN.replace_all(text, "$1").into_owned()
}

/// A file of settings, in lines of `key = value` or `key: value` or in XML, less its secrets.
pub fn redacted(settings: &str) -> String {
    static ELEMENT: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"<(\w+)>([^<]*)</\w+>").expect("the pattern is valid"));
    let settings = without_logins(settings);
    if settings.trim_start().starts_with('<') {
        let blank = |element: &Captures<'_>| {
            // `value` is that of an HTTP header.
            let is_kept = !is_secret(&element[1], element[2].trim()) && &element[1] != "value";
            if is_kept { element[0].to_owned() } else { format!("<{0}></{0}>", &element[1]) }
        };
        return ELEMENT.replace_all(&settings, blank).into_owned();
    }
    let is_secret_line = |line: &str| match line.split_once('=').or_else(|| line.split_once(": ")) {
        // The key may start with an address or a section, as in `//host/:_authToken`.
        Some((key, value)) => is_secret(
            key.rsplit([':', '.']).next().unwrap_or(key).trim(),
            value.trim().trim_matches(['"', '\'']),
        ),
        None => is_secret("", line),
    };
    settings.split_inclusive('\n').filter(|line| !is_secret_line(line)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn settings_keep_their_addresses_and_lose_their_tokens() {
        for (settings, kept) in [
            (
                "registry=https://r.test/\n//r.test/:_authToken=dummy\n",
                "registry=https://r.test/\n",
            ),
            ("//r.test/:_authToken=${NPM_TOKEN}\n", "//r.test/:_authToken=${NPM_TOKEN}\n"),
            ("index-url = https://me:p@ss@r.test/simple", "index-url = https://r.test/simple"),
            ("[registry]\ntoken = \"dummy\"\njobs = 2\n", "[registry]\njobs = 2\n"),
            ("credential-provider = 'a'\n", "credential-provider = 'a'\n"),
            ("global-credential-providers = [\n", "global-credential-providers = [\n"),
            ("npmAuthToken: dummy\nnodeLinker: pnp\n", "nodeLinker: pnp\n"),
            ("[user]\n\tsigningKey = ABC\n", "[user]\n\tsigningKey = ABC\n"),
            ("<a><id>r</id><password>x</password></a>", "<a><id>r</id><password></password></a>"),
        ] {
            assert_eq!(redacted(settings), kept);
        }
    }
}
