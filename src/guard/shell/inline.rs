//! Programs given on the command line or stdin to Python, Node, Ruby, Perl, PHP, awk and sed.
//!
//! Only a well-known call with a literal path, or a variable set to one, is recognised.

use std::collections::HashMap;

use super::{Arguments, Shell, UNKNOWN, listed};
use crate::error::Result;

const WRITE_FIRST: &str = "writeFile writeFileSync appendFile appendFileSync createWriteStream \
    writeTextFile mkdir mkdirSync makedirs mkdir_p rm rmSync rm_rf rm_f rmdir rmdirSync rmtree unlink \
    unlinkSync os.remove os.truncate os.chmod chmodSync File.write File.delete Bun.write \
    file_put_contents to_csv to_json savefig";
const WRITE_SECOND: &str = "shutil.copy shutil.copy2 copyfile copytree copyFile copyFileSync cpSync \
    FileUtils.cp os.symlink symlinkSync";
const WRITE_BOTH: &str =
    "shutil.move os.rename os.replace renameSync fs.rename File.rename FileUtils.mv";
/// Methods of a path that change it.
const WRITE_OWN: &str = "write_text write_bytes touch mkdir unlink rmdir chmod";
/// Calls that give their argument back as a path.
const PATH_MAKERS: &str =
    "Path pathlib.Path expanduser os.path.expanduser os.path.join path.join str";
const RUNNERS: &str =
    "system os.system execSync subprocess.run subprocess.call subprocess.check_call";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Token<'a> {
    /// With its dots, as in `os.remove`.
    Name(&'a str),
    Text(&'a str),
    Mark(char),
}

use Token::{Mark, Name, Text};

impl Shell {
    pub(super) fn inline(&mut self, name: &str, words: &[String], stdin: &str) -> Result<()> {
        let language = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
        let option = match language {
            "python" | "pypy" => "-c",
            "node" | "bun" | "tsx" => "-e --eval -p --print",
            "ruby" | "perl" => "-e -E",
            "php" => "-r",
            "awk" | "gawk" | "mawk" => {
                let arguments = Arguments::parse(words, &["-F -v -f -i"]);
                return self.awk(&tokens(arguments.operands.first().unwrap_or(&"")));
            }
            "sed" | "gsed" => {
                let arguments = Arguments::parse(words, &["-e --expression -f"]);
                let mut scripts = Vec::from_iter(arguments.values("-e --expression"));
                if !arguments.has("-e --expression -f") {
                    scripts.extend(arguments.operands.iter().find(|it| !it.is_empty()));
                }
                for script in scripts {
                    let script = script.replace("\\\n", " ");
                    script.lines().filter_map(sed_output).for_each(|path| self.write(path));
                }
                return Ok(());
            }
            _ => return Ok(()),
        };
        let (options, rest) = Arguments::leading(words, &[option]);
        let from_stdin = rest.first().is_none_or(|script| script == "-").then_some(stdin);
        options.values(option).next().or(from_stdin).map_or(Ok(()), |code| self.code(&tokens(code)))
    }

    fn awk(&mut self, tokens: &[Token<'_>]) -> Result<()> {
        let mut is_printing = false;
        for (at, token) in tokens.iter().enumerate() {
            match (token, &tokens[at + 1..]) {
                (Name("print" | "printf"), _) => is_printing = true,
                (Mark(';' | '}' | '\n'), _) => is_printing = false,
                (Mark('>'), [Text(path), ..]) if is_printing => self.write(path),
                _ => {}
            }
        }
        self.code(tokens)
    }

    fn code(&mut self, tokens: &[Token<'_>]) -> Result<()> {
        let mut variables = HashMap::new();
        for at in 0..tokens.len() {
            let (name, rest) = match &tokens[at..] {
                [Name(name), Mark('='), rest @ ..] => {
                    let value = path(rest, &variables).map(|it| it.0);
                    variables.insert(*name, value);
                    continue;
                }
                // Perl declares its handle in the call, with or without brackets.
                [Name("open"), Mark('('), Name("my"), rest @ ..]
                | [Name("open"), Name("my"), rest @ ..] => ("open", rest),
                [Name(name), Mark('('), rest @ ..] => (*name, rest),
                _ => continue,
            };
            let (owner, method) = name.rsplit_once('.').unwrap_or(("", name));
            let is = |names: &str| listed(names, name) || listed(names, method);
            let first = path(rest, &variables);
            let after = first.as_ref().map_or(rest.get(1..).unwrap_or_default(), |it| it.1);
            let second = match after {
                [Mark(','), Name("mode"), Mark('='), rest @ ..] | [Mark(','), rest @ ..] => {
                    path(rest, &variables)
                }
                _ => None,
            };
            let third =
                second.as_ref().and_then(|it| path(it.1.strip_prefix(&[Mark(',')])?, &variables));
            let [first, second, third] = [first, second, third].map(|it| it.map(|it| it.0));
            let written = match (variables.get(owner), path(&tokens[at..], &variables)) {
                (Some(Some(own)), _) if changes_own(method, rest) => vec![Some(own.clone())],
                (_, Some((own, [Name(next), Mark('('), rest @ ..]))) => {
                    vec![changes_own(next.trim_start_matches('.'), rest).then_some(own)]
                }
                _ if is("open fopen openSync") => match second.as_deref().unwrap_or_default() {
                    ">" | ">>" => vec![third],
                    mode if mode.starts_with('>') => {
                        vec![Some(mode.trim_start_matches(['>', ' ']).into())]
                    }
                    mode if is_write_mode(mode) => vec![first],
                    _ => vec![None],
                },
                _ if is(WRITE_FIRST) => vec![first],
                _ if is(WRITE_SECOND) => vec![second],
                _ if is(WRITE_BOTH) => vec![first, second],
                _ if is(RUNNERS) => {
                    // The text may be only the start of a command, so it need not parse.
                    first.map(|line| self.subshell(|shell| shell.script(&line, UNKNOWN)));
                    continue;
                }
                _ => continue,
            };
            written.iter().flatten().for_each(|path| self.write_file_or_in(path));
        }
        Ok(())
    }
}

fn is_write_mode(mode: &str) -> bool {
    mode.len() < 4 && mode.contains(['w', 'a', 'x', '+'])
}

/// Whether a method of a path changes it, given the tokens of its arguments.
fn changes_own(method: &str, arguments: &[Token<'_>]) -> bool {
    match (method, arguments) {
        ("open", [Text(mode), ..]) => is_write_mode(mode),
        _ => listed(WRITE_OWN, method),
    }
}

/// The file that a `w` command or flag on this line of a sed script writes.
fn sed_output(line: &str) -> Option<&str> {
    let mut letters = line.chars();
    while let Some(letter) = letters.next() {
        let (delimiter, parts) = match letter {
            'w' | 'W' => return letters.as_str().strip_prefix(' ').map(str::trim),
            '/' => ('/', 1),
            '\\' => (letters.next()?, 1),
            's' | 'y' => (letters.next()?, 2),
            'g' | 'p' | 'd' | 'n' => continue,
            // The rest is a label or text.
            'a'..='z' | '#' | ':' => return None,
            _ => continue,
        };
        for _ in 0..parts {
            while letters.find(|&it| it == delimiter || it == '\\')? != delimiter {
                letters.next();
            }
        }
    }
    None
}

/// The path that the tokens start with, and the tokens after it.
fn path<'t, 'a>(
    tokens: &'t [Token<'a>],
    variables: &HashMap<&str, Option<String>>,
) -> Option<(String, &'t [Token<'a>])> {
    let home = || Some(std::env::home_dir()?.to_str()?.to_owned());
    let (mut found, mut rest) = match tokens {
        [Text(text), rest @ ..] | [Name("r" | "f"), Text(text), rest @ ..] => {
            (text.to_string(), rest)
        }
        [
            Name("Path.home" | "pathlib.Path.home" | "os.homedir"),
            Mark('('),
            Mark(')'),
            rest @ ..,
        ] => (home()?, rest),
        [Name(maker), Mark('('), rest @ ..] if listed(PATH_MAKERS, maker) => {
            let (mut found, mut rest) = path(rest, variables)?;
            while let [Mark(','), more @ ..] = rest {
                let (part, after) = path(more, variables)?;
                found = format!("{found}/{part}");
                rest = after;
            }
            if maker.ends_with("expanduser")
                && let Some(below) = found.strip_prefix('~')
            {
                found = home()? + below;
            }
            (found, rest.strip_prefix(&[Mark(')')])?)
        }
        [Name(name), rest @ ..] => (variables.get(name)?.clone()?, rest),
        _ => return None,
    };
    while let [Mark(operator @ ('/' | '+')), next, after @ ..] = rest {
        found += if *operator == '/' { "/" } else { "" };
        found += if let Text(text) = next { text } else { UNKNOWN };
        rest = after;
    }
    Some((found, rest))
}

fn tokens(mut code: &str) -> Vec<Token<'_>> {
    let is_name = |c: char| c.is_alphanumeric() || "_.$".contains(c);
    let mut tokens = Vec::new();
    while let Some(first) = code.chars().next() {
        let quote = ["'''", "\"\"\"", "'", "\"", "`"].into_iter().find(|it| code.starts_with(it));
        let length = if let Some(quote) = quote {
            let body = &code[quote.len()..];
            let is_escaped =
                |at: usize| body[..at].bytes().rev().take_while(|&it| it == b'\\').count() % 2 == 1;
            let end = body.match_indices(quote).map(|it| it.0).find(|&at| !is_escaped(at));
            tokens.push(Text(&body[..end.unwrap_or(body.len())]));
            end.map_or(code.len(), |end| end + 2 * quote.len())
        } else if code.starts_with("# ") || code.starts_with("// ") {
            code.find('\n').unwrap_or(code.len())
        } else if is_name(first) {
            let end = code.find(|c| !is_name(c)).unwrap_or(code.len());
            tokens.push(Name(&code[..end]));
            end
        } else {
            tokens.extend((first != ' ' && first != '\t').then_some(Mark(first)));
            first.len_utf8()
        };
        code = &code[length..];
    }
    tokens
}
