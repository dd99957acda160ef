//! Lines between two markers, which prove that wade wrote them.

use crate::tasks::outline;

pub struct Block {
    pub start: &'static str,
    pub end: &'static str,
}

impl Block {
    /// `text` without the block. A marker that lacks its partner, or is an example, stays.
    pub fn remove_from(&self, text: &str) -> String {
        let (mut kept, mut copied, mut open) = (String::new(), 0, None);
        for line in outline::lines(text) {
            if line.text.starts_with(self.start) {
                open = Some(line.range.start);
            } else if let Some(start) = open.take_if(|_| line.text == self.end) {
                kept += &text[copied..start];
                copied = line.range.end;
            }
        }
        kept + &text[copied..]
    }
}
