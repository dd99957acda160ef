/// A title as part of a URL: its letters and digits, with a dash between words.
pub fn slug(title: &str) -> String {
    let words = title.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("-").to_lowercase()
}

#[test]
fn joins_words_without_punctuation() {
    assert_eq!(slug("Hello World"), "hello-world");
    assert_eq!(slug("Hello, World!"), "hello-world");
}
