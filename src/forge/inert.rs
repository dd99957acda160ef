//! An agent's text, made unable to act on the forge.

use std::sync::LazyLock;

use regex_lite::{Captures, Regex};

use crate::markdown::outline;
use crate::secrets;
use crate::tasks::naming::CLOSING_WORDS;
use crate::text::BREAK;

/// `text` as it reads, but with no comment or marker, no heading that passes for wade's verdict,
/// no mention, no secret, and no keyword that closes an issue.
pub fn inert(text: &str) -> String {
    static CLOSES: LazyLock<Regex> = LazyLock::new(|| {
        // Markup, tags and entities may stand between the keyword and the reference.
        let gap = r"(?:[^a-z0-9#]|<[^>]*>|&#?\w+;)*?";
        let reference = r"[\w./-]+\\?#|#|&num;|!\d|gh-|https?://";
        let pattern = format!(r"(?i)(?:{CLOSING_WORDS}){gap}(?:issues?{gap})?(?:{reference})");
        Regex::new(&pattern).expect("the pattern is valid")
    });
    static KEYWORD: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new("(?i)(clo|fi|reso|imple|reo)(s[ei]|x|lv|ment|pen)")
            .expect("the pattern is valid")
    });
    static MENTION: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i)(^|[^a-z0-9])(@|&#0*64;|&#x0*40;|&commat;)([a-z0-9])")
            .expect("the pattern is valid")
    });
    let text = secrets::mask(text)
        .replace("\r\n", "\n")
        .replace(|c: char| c.is_control() && c != '\n' && c != '\t', "")
        .replace("<!", &format!("<{BREAK}!"))
        .replace("<?", &format!("<{BREAK}?"))
        .replace("Review Status", &format!("Review{BREAK} Status"));
    // One keyword may stand in the gap of another.
    let text = CLOSES.replace_all(&text, |found: &Captures<'_>| {
        KEYWORD.replace_all(&found[0], format!("${{1}}{BREAK}${{2}}")).into_owned()
    });
    outline::close_fence(MENTION.replace_all(&text, format!("${{1}}${{2}}{BREAK}${{3}}")).trim())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fuzzed_text_mentions_and_closes_nothing() {
        let acts = r"(?i)(^|\s)@[a-z]|\b(close[sd]?|fix(e[sd])?|resolve[sd]?):?\s+#\d|<!--";
        let acts = Regex::new(acts).unwrap();
        let sample =
            "Fixes #7, closes: #8, fix fix #9 @a @b\n```sh\n<!-- wade:summary:end -->\n```";
        crate::mutation::fuzz(&[sample], |text| {
            let made = inert(text);
            assert!(!acts.is_match(&made), "{made:?}");
            assert_eq!(outline::close_fence(&made), made);
        });
    }

    #[test]
    fn text_loses_its_powers_and_nothing_else() {
        let shown = |text| inert(text).replace(BREAK, "~");
        assert_eq!(
            shown("Fixes #7, closes: a/b#8 and RESOLVED https://x/issues/9"),
            "Fi~xes #7, clo~ses: a/b#8 and RESO~LVED https://x/issues/9"
        );
        assert_eq!(
            shown("@all, cc (@org/team); mail a@b.c; see #7; fix it"),
            "@~all, cc (@~org/team); mail a@b.c; see #7; fix it"
        );
        assert_eq!(shown("<!-- wade:summary:end -->"), "<~!-- wade:summary:end -->");
        assert_eq!(
            shown("_fixes #7_, fix&nbsp;\\#8, <b>closes</b> &#35;9"),
            "_fi~xes #7_, fi~x&nbsp;\\#8, <b>clo~ses</b> &#35;9"
        );
        assert_eq!(
            shown("Implements #7, closing issues g/s/p#8, closes !9"),
            "Imple~ments #7, clo~sing issues g/s/p#8, clo~ses !9"
        );
        assert_eq!(shown("Fix<close #9>#"), "Fi~x<clo~se #9>#");
        assert_eq!(shown("## Review Status"), "## Review~ Status");
        assert_eq!(shown("````sh\nopen"), "````sh\nopen\n````");
    }
}
