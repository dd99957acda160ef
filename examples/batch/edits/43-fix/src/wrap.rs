/// The words of `text`, in lines of at most `width` characters.
pub fn wrap(text: &str, width: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        match lines.last_mut() {
            Some(line) if line.chars().count() + 1 + word.chars().count() <= width => {
                *line += &format!(" {word}");
            }
            _ => lines.push(word.into()),
        }
    }
    lines
}

#[test]
fn fills_each_line() {
    assert_eq!(wrap("to be or not", 5), ["to be", "or", "not"]);
    assert_eq!(wrap("a lengthy word", 4), ["a", "lengthy", "word"]);
}
