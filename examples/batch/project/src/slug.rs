/// A title as part of a URL.
pub fn slug(title: &str) -> String {
    title.to_lowercase().replace(' ', "-")
}

#[test]
fn joins_words() {
    assert_eq!(slug("Hello World"), "hello-world");
}
