//! Text on its way to GitLab and back.
//!
//! A line such as `/close` would run with the token's rights, and `Implements #42` would close that
//! issue. Each gets an invisible character on the way out, and loses it on the way in.

use std::sync::LazyLock;

use regex_lite::Regex;

use crate::text::BREAK;

pub(super) fn outgoing(text: &str) -> String {
    static ACTS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m)^(/\w+(?:[^/\w\n]|$))|^(Imple)(ments #\d)").expect("the pattern is valid")
    });
    // GitLab drops these first, wherever they stand.
    let text = text.replace('\r', "");
    ACTS.replace_all(&text, format!("${{2}}{BREAK}${{1}}${{3}}")).into_owned()
}

pub(super) fn incoming(text: &str) -> String {
    static BROKEN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(&format!(r"(?m)^{BREAK}(/)|^(Imple){BREAK}(ments #\d)"))
            .expect("the pattern is valid")
    });
    BROKEN.replace_all(text, "${1}${2}${3}").into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fuzzed_text_runs_no_quick_action_and_comes_back_whole() {
        let action = Regex::new(r"(?m)^/\w+(\s|$)").unwrap();
        let sample = "Implements #4\n/close\n/LABEL ~a\n/usr/bin/env\n```\n/mer\rge\n```\n/approve";
        assert!(outgoing(sample).contains("\n/usr/bin/env\n"));
        crate::mutation::fuzz(&[sample], |text| {
            let sent = outgoing(text);
            assert!(!action.is_match(&sent) && !sent.starts_with("Implements #4"), "{sent:?}");
            assert_eq!(incoming(&sent), text.replace('\r', ""));
        });
    }
}
