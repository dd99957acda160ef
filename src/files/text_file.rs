//! A file that people edit, in whichever way their editor saves it.

use std::path::Path;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

use crate::error::{Error, Result};
use crate::files;

/// Its text, and how to write that back.
#[derive(Default, PartialEq)]
pub struct TextFile {
    pub text: String,
    mark: Option<&'static Encoding>,
    /// Its lines end in a carriage return alone, which `text` has as a line feed.
    ends_lines_in_cr: bool,
}

impl TextFile {
    pub fn read(path: &Path) -> Result<Option<Self>> {
        files::read(path)?.map(|bytes| Self::decode(&bytes, path)).transpose()
    }

    pub fn decode(bytes: &[u8], path: &Path) -> Result<Self> {
        let (text, _, malformed) = UTF_8.decode(bytes);
        if malformed {
            let line = line_at(&text, text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0));
            let message = format!("{}:{line}: this line is not UTF-8", path.display());
            return Err(Error::usage(message).hint("save the file as UTF-8"));
        }
        let ends_lines_in_cr = text.contains('\r') && !text.contains('\n');
        let text = if ends_lines_in_cr { text.replace('\r', "\n") } else { text.into_owned() };
        Ok(Self { text, mark: Encoding::for_bom(bytes).map(|(mark, _)| mark), ends_lines_in_cr })
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        files::write_for_people(path, &self.bytes())
    }

    pub fn bytes(&self) -> Vec<u8> {
        let mark = if self.mark.is_some() { "\u{feff}" } else { "" };
        let mut text = format!("{mark}{}", self.text);
        if self.ends_lines_in_cr {
            text = text.replace('\n', "\r");
        }
        match self.mark {
            Some(mark) if mark == UTF_16LE => {
                text.encode_utf16().flat_map(u16::to_le_bytes).collect()
            }
            Some(mark) if mark == UTF_16BE => {
                text.encode_utf16().flat_map(u16::to_be_bytes).collect()
            }
            _ => text.into_bytes(),
        }
    }
}

/// The line, counting from one, that holds the byte at `offset`.
pub fn line_at(text: &str, offset: usize) -> usize {
    1 + text.as_bytes()[..offset].iter().filter(|&&byte| byte == b'\n').count()
}
