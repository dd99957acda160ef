//! Tokens that can be told by their shape alone.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};

/// What it is, how it starts, and how many characters follow at least.
#[rustfmt::skip]
const FORMATS: &[(&str, &[&str], usize)] = &[
    ("a GitHub token", &["ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"], 36),
    ("a GitLab token", &["glpat-", "gldt-", "glrt-", "glptt-"], 20),
    ("an AWS access key", &["AKIA", "ASIA"], 16),
    ("an Anthropic key", &["sk-ant-"], 40),
    ("an OpenAI key", &["sk-proj-", "sk-svcacct-", "sk-admin-"], 40),
    ("an OpenRouter key", &["sk-or-v1-"], 40),
    ("a Google key", &["AIza", "GOCSPX-"], 28),
    ("a Slack token", &["xoxb-", "xoxp-", "xoxa-", "xoxs-", "xapp-"], 24),
    ("a Stripe key", &["sk_live_", "rk_live_"], 24),
    ("an npm token", &["npm_"], 36),
    ("a PyPI token", &["pypi-AgE"], 50),
    ("a Hugging Face token", &["hf_"], 34),
    ("a Linear key", &["lin_api_"], 40),
    ("an Atlassian token", &["ATATT3"], 100),
    ("a Docker token", &["dckr_pat_"], 27),
    ("a DigitalOcean token", &["dop_v1_"], 64),
    ("a Shopify token", &["shpat_", "shpss_"], 32),
    ("a wade signing key", &["ed25519-secret:"], 64),
    ("an age key", &["AGE-SECRET-KEY-1"], 58),
    ("a private key", &PRIVATE_KEY, 60),
];

/// The end of the first line of a PEM or OpenPGP block.
const PRIVATE_KEY: [&str; 2] = ["PRIVATE KEY-----", "PRIVATE KEY BLOCK-----"];

const LONGEST_KEY: usize = 16 << 10;

/// A token in a text.
pub struct Token {
    /// Such as "a GitHub token".
    pub kind: &'static str,
    pub range: Range<usize>,
}

/// Every token in `text`. Placeholders such as `ghp_xxxx…` are none.
pub fn tokens(text: &[u8]) -> impl Iterator<Item = Token> {
    static STARTS: LazyLock<AhoCorasick> = LazyLock::new(|| {
        let mut builder = AhoCorasick::builder();
        let starts = FORMATS.iter().flat_map(|(_, starts, _)| *starts);
        builder.match_kind(MatchKind::LeftmostLongest).build(starts).expect("the table is small")
    });
    STARTS.find_iter(text).filter_map(|found| token_at(text, found.range()))
}

fn token_at(text: &[u8], start: Range<usize>) -> Option<Token> {
    let prefix = str::from_utf8(&text[start.clone()]).ok()?;
    let &(kind, _, shortest) = FORMATS.iter().find(|(_, starts, _)| starts.contains(&prefix))?;
    let rest = &text[start.end..];
    if PRIVATE_KEY.contains(&prefix) {
        let length = key_length(rest, shortest)?;
        return Some(Token { kind, range: start.end..start.end + length });
    }
    let body = &rest[..rest.iter().take_while(|&&byte| is_token_byte(byte)).count()];
    let is_token = starts_a_word(&text[..start.start])
        && body.len() >= shortest
        && is_random(body)
        && (kind != "an AWS access key" || is_aws_key(body));
    is_token.then_some(Token { kind, range: start.start..start.end + body.len() })
}

/// Where a private key begins whose closing line has not come yet.
pub fn unclosed_key(text: &[u8]) -> Option<usize> {
    let recent = text.len().saturating_sub(LONGEST_KEY);
    let start = recent + text[recent..].windows(11).rposition(|it| it == b"-----BEGIN ")?;
    let block = String::from_utf8_lossy(&text[start..]);
    (PRIVATE_KEY.iter().any(|header| block.contains(header)) && !block.contains("-----END "))
        .then_some(start)
}

fn is_token_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-'
}

/// Within base64, any prefix turns up by chance. After an escape such as `\n` it is no chance.
fn starts_a_word(before: &[u8]) -> bool {
    match before {
        [] | [.., b'\\', b'n' | b'r' | b't'] => true,
        [.., last] => !last.is_ascii_alphanumeric() && *last != b'+',
    }
}

/// Not a placeholder, and not a name such as `npm_config_user_agent_for_every_request`.
fn is_random(body: &[u8]) -> bool {
    let mut words = body.split(|byte| !byte.is_ascii_alphanumeric());
    words.any(|word| word.len() >= 8 && !word.iter().all(u8::is_ascii_lowercase))
        && body.iter().collect::<HashSet<_>>().len() >= 8
        && !body.windows(7).any(|word| word.eq_ignore_ascii_case(b"example"))
}

fn is_aws_key(body: &[u8]) -> bool {
    body.len() == 16 && body.iter().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit())
}

/// The length of the key up to its closing line. Code that only names the header has none.
fn key_length(rest: &[u8], shortest_line: usize) -> Option<usize> {
    let rest = &rest[..rest.len().min(LONGEST_KEY)];
    let length = rest.windows(5).position(|dashes| dashes == b"-----").unwrap_or(rest.len());
    let start = &rest[..length.min(300)];
    let mut lines = start.split(|byte| !byte.is_ascii_alphanumeric() && !b"+/".contains(byte));
    lines.any(|line| line.len() >= shortest_line).then_some(length)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Made here, so that this file holds no token.
    fn random(length: usize) -> String {
        let mut rng = fastrand::Rng::with_seed(7);
        std::iter::repeat_with(|| rng.alphanumeric()).take(length).collect()
    }

    fn found(text: &str) -> Vec<&str> {
        tokens(text.as_bytes()).map(|token| &text[token.range]).collect()
    }

    #[test]
    fn tokens_are_found_whole() {
        let aws = format!("AKIA{}", random(16).to_uppercase());
        for token in [format!("ghp_{}", random(36)), format!("sk-ant-api03-{}", random(90)), aws] {
            for text in [token.clone(), format!("KEY=\"{token}\"\n"), format!("a\\n{token}, b")] {
                assert_eq!(found(&text), [&token], "{text}");
            }
        }
        let key = format!("\n{}\n{}\n", random(64), random(20));
        let block = format!("-----BEGIN RSA PRIVATE KEY-----{key}-----END RSA PRIVATE KEY-----\n");
        assert_eq!(found(&block), [&key]);
    }

    #[test]
    fn placeholders_names_and_chance_are_not() {
        for text in [
            format!("ghp_{}", "x".repeat(36)),
            format!("ghp_{}", random(10)),
            format!("{0}AIza{0}", random(40)),
            "AKIAIOSFODNN7EXAMPLE".into(),
            "npm_config_registry_of_the_whole_company_in_europe".into(),
            "if line == \"-----BEGIN PRIVATE KEY-----\" { return; }".into(),
        ] {
            assert_eq!(found(&text), [""; 0], "{text}");
        }
    }
}
