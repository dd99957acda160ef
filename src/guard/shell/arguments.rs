//! A program's arguments, split into options and operands the way getopt would.

use super::listed;

/// Wherever a method takes `names`, they are options separated by spaces.
#[derive(Default)]
pub struct Arguments<'a> {
    options: Vec<(String, Option<&'a str>)>,
    pub operands: Vec<&'a str>,
}

impl<'a> Arguments<'a> {
    /// `valued` holds lists of the options that take a value.
    pub fn parse(mut words: &'a [String], valued: &[&str]) -> Self {
        let mut parsed = Self::default();
        loop {
            let (rest, ended) = parsed.take_options(words, valued);
            let (operands, later) =
                rest.split_at(if ended { rest.len() } else { rest.len().min(1) });
            parsed.operands.extend(operands.iter().map(String::as_str));
            words = later;
            if words.is_empty() {
                return parsed;
            }
        }
    }

    /// The options before the first operand, and every word from there on.
    pub fn leading(words: &'a [String], valued: &[&str]) -> (Self, &'a [String]) {
        let mut parsed = Self::default();
        let (rest, _) = parsed.take_options(words, valued);
        (parsed, rest)
    }

    pub fn has(&self, names: &str) -> bool {
        self.options.iter().any(|(name, _)| listed(names, name))
    }

    pub fn values(&self, names: &str) -> impl Iterator<Item = &'a str> {
        self.options.iter().filter(move |(name, _)| listed(names, name)).filter_map(|it| it.1)
    }

    /// Returns the words that are left, and whether `--` ended the options.
    fn take_options(&mut self, words: &'a [String], valued: &[&str]) -> (&'a [String], bool) {
        let takes_value = |name: &str| valued.iter().any(|names| listed(names, name));
        let mut words = words.iter();
        while let Some(word) =
            words.as_slice().first().filter(|it| it.starts_with('-') && it.len() > 1)
        {
            words.next();
            if word == "--" {
                return (words.as_slice(), true);
            }
            let (name, joined) =
                word.split_once('=').map_or((&word[..], None), |it| (it.0, Some(it.1)));
            let mut next = || words.next().map(String::as_str);
            if takes_value(name) || name.starts_with("--") {
                let value = joined.or_else(|| takes_value(name).then(&mut next)?);
                self.options.push((name.to_owned(), value));
                continue;
            }
            if name.len() > 2 {
                // It may be one long option, such as `-version`, or a cluster of short ones.
                self.options.push((name.to_owned(), joined));
            }
            for (at, letter) in
                word.char_indices().skip(1).take_while(|it| it.1.is_ascii_alphanumeric())
            {
                let name = format!("-{letter}");
                let rest = &word[at + 1..];
                if takes_value(&name) {
                    self.options.push((name, if rest.is_empty() { next() } else { Some(rest) }));
                    break;
                }
                self.options.push((name, None));
            }
        }
        (words.as_slice(), false)
    }
}
