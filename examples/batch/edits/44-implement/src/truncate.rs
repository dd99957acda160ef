/// The first `limit` characters of `text`.
pub fn truncate(text: &str, limit: usize) -> &str {
    text.char_indices().nth(limit).map_or(text, |(end, _)| &text[..end])
}

#[test]
fn counts_characters() {
    assert_eq!(truncate("hello", 4), "hell");
    assert_eq!(truncate("héllo", 2), "hé");
}
