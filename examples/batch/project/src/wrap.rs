/// The words of `text`, one to a line.
pub fn wrap(text: &str) -> Vec<String> {
    text.split_whitespace().map(String::from).collect()
}

#[test]
fn splits_words() {
    assert_eq!(wrap("a b"), ["a", "b"]);
}
