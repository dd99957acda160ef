/// The first `limit` characters of `text`.
pub fn truncate(text: &str, limit: usize) -> &str {
    &text[..limit.min(text.len())]
}

#[test]
fn cuts_long_text() {
    assert_eq!(truncate("hello", 4), "hell");
}
