//! Where a child's output goes: all of it to a file, and its end to memory.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;

use crate::secrets;

/// How much of the end is kept in memory.
const TAIL: usize = 64 << 10;

/// The output of one node. The file is made on the first write.
pub struct Log {
    name: Option<Box<dyn FnOnce() -> PathBuf>>,
    file: Option<File>,
    tail: Vec<u8>,
    /// The last line so far, or the lines of a private key. A secret may be cut in two by the end of a write.
    unfinished: Vec<u8>,
}

impl Log {
    /// A log in the file that `name` will choose.
    pub fn new(name: impl FnOnce() -> PathBuf + 'static) -> Self {
        Self { name: Some(Box::new(name)), file: None, tail: Vec::new(), unfinished: Vec::new() }
    }

    /// Appends output, with its secrets masked.
    pub fn write(&mut self, bytes: &[u8]) {
        self.unfinished.extend_from_slice(bytes);
        match bytes.iter().rposition(|byte| b"\r\n".contains(byte)) {
            Some(at) => {
                let lines = &self.unfinished[..self.unfinished.len() - (bytes.len() - at - 1)];
                self.flush(secrets::unclosed_key(lines).unwrap_or(lines.len()));
            }
            None if self.unfinished.len() > 16 * TAIL => self.flush(self.unfinished.len()),
            None => {}
        }
    }

    /// A log that cannot be written is no reason to end an agent's paid work.
    fn flush(&mut self, length: usize) {
        if length == 0 {
            return;
        }
        let bytes = &secrets::mask_bytes(self.unfinished.drain(..length).as_slice());
        if let Some(name) = self.name.take() {
            let path = name();
            path.parent().map(fs::create_dir_all);
            self.file = File::create(path).ok();
        }
        if let Some(file) = &mut self.file {
            file.write_all(bytes).ok();
        }
        self.tail.extend_from_slice(bytes);
        if self.tail.len() > 2 * TAIL {
            self.tail.drain(..self.tail.len() - TAIL);
        }
    }

    pub fn line(&mut self, text: impl AsRef<str>) {
        self.flush(self.unfinished.len());
        let gap = if self.tail.last().is_some_and(|&byte| byte != b'\n') { "\n" } else { "" };
        self.write(format!("{gap}{}\n", text.as_ref()).as_bytes());
    }

    /// What [`Log::take_tail`] would return.
    pub fn tail(&self) -> String {
        let all = [&self.tail[..], &secrets::mask_bytes(&self.unfinished)].concat();
        let end = &all[all.len().saturating_sub(TAIL)..];
        console::strip_ansi_codes(&String::from_utf8_lossy(end)).into_owned()
    }

    /// The end of what was written since the last call, without colour codes.
    pub fn take_tail(&mut self) -> String {
        self.flush(self.unfinished.len());
        let tail = self.tail();
        self.tail.clear();
        tail
    }
}

impl Drop for Log {
    fn drop(&mut self) {
        self.flush(self.unfinished.len());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_private_key_is_masked_although_it_comes_line_by_line() {
        let directory = tempfile::tempdir().unwrap();
        let (path, body) = (directory.path().join("log"), "Ab1Cd2Ef3Gh4Ij5K".repeat(4));
        let file = path.clone();
        let mut log = Log::new(move || file);
        let [first, last] = ["BEGIN", "END"].map(|word| format!("-----{word} PRIVATE KEY-----"));
        for line in ["before", &first, &body, &body, &last, "after"] {
            log.write(format!("{line}\n").as_bytes());
        }
        let written = fs::read_to_string(path).unwrap();
        assert!(!written.contains(&body), "{written}");
        assert!(written.starts_with("before\n") && written.ends_with("after\n"), "{written}");
    }
}
