//! Searches: words and quoted phrases, joined by `NOT`, `AND` and `OR` in that order of strength.

use std::iter::Peekable;
use std::str::FromStr;
use std::vec;

/// Keeps the parser's recursion far from the end of the stack.
const MAX_TOKENS: usize = 500;

#[derive(Clone, Debug)]
pub enum Query {
    /// In lowercase.
    Text(String),
    Not(Box<Query>),
    All(Vec<Query>),
    Any(Vec<Query>),
}

impl Query {
    pub fn matches(&self, lowercase: &str) -> bool {
        match self {
            Self::Text(text) => lowercase.contains(text),
            Self::Not(query) => !query.matches(lowercase),
            Self::All(queries) => queries.iter().all(|query| query.matches(lowercase)),
            Self::Any(queries) => queries.iter().any(|query| query.matches(lowercase)),
        }
    }
}

impl FromStr for Query {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut tokens = tokens(text)?.into_iter().peekable();
        if tokens.peek().is_none() {
            return Ok(Self::All(Vec::new()));
        }
        let query = any(&mut tokens)?;
        tokens.next().map_or(Ok(query), |_| Err("a `)` closes nothing; quote it to search for it"))
    }
}

#[derive(PartialEq)]
enum Token {
    Open,
    Close,
    Not,
    And,
    Or,
    Text(String),
}

type Tokens = Peekable<vec::IntoIter<Token>>;

fn tokens(text: &str) -> Result<Vec<Token>, &'static str> {
    let (mut rest, mut tokens) = (text.trim_start(), Vec::new());
    while let Some(first) = rest.chars().next() {
        let (token, after) = match first {
            '(' => (Token::Open, &rest[1..]),
            ')' => (Token::Close, &rest[1..]),
            '"' => {
                let (phrase, after) = rest[1..].split_once('"').ok_or("a quote is not closed")?;
                (Token::Text(phrase.to_lowercase()), after)
            }
            _ => {
                let end = rest.find(|c: char| c.is_whitespace() || "()\"".contains(c));
                let (word, after) = rest.split_at(end.unwrap_or(rest.len()));
                let token = match word {
                    "NOT" => Token::Not,
                    "AND" => Token::And,
                    "OR" => Token::Or,
                    _ => Token::Text(word.to_lowercase()),
                };
                (token, after)
            }
        };
        tokens.push(token);
        rest = after.trim_start();
    }
    if tokens.len() > MAX_TOKENS { Err("the search is too long") } else { Ok(tokens) }
}

fn any(tokens: &mut Tokens) -> Result<Query, &'static str> {
    let mut queries = vec![all(tokens)?];
    while tokens.next_if_eq(&Token::Or).is_some() {
        queries.push(all(tokens)?);
    }
    Ok(Query::Any(queries))
}

fn all(tokens: &mut Tokens) -> Result<Query, &'static str> {
    let mut queries = vec![one(tokens)?];
    while !matches!(tokens.peek(), None | Some(Token::Or | Token::Close)) {
        tokens.next_if_eq(&Token::And);
        queries.push(one(tokens)?);
    }
    Ok(Query::All(queries))
}

fn one(tokens: &mut Tokens) -> Result<Query, &'static str> {
    match tokens.next() {
        Some(Token::Text(text)) => Ok(Query::Text(text)),
        Some(Token::Not) => Ok(Query::Not(Box::new(one(tokens)?))),
        Some(Token::Open) => {
            let query = any(tokens)?;
            tokens.next().map(|_| query).ok_or("a `(` is not closed; quote it to search for it")
        }
        _ => Err("an operator or a bracket lacks a word; quote it to search for it"),
    }
}
