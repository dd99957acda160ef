//! GitHub's `${{ }}`, as far as it can be known outside a run. `None` is what cannot.

use std::iter::Peekable;
use std::sync::LazyLock;
use std::vec::IntoIter;

use regex_lite::Regex;
use serde_json::{Value, json};

use super::job::text;

static TOKEN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"'(?:[^']|'')*'|[\w.*-]+|&&|\|\||[=!<>]=|\S").unwrap());
const DEEPEST: usize = 200;

/// `template` with each expression that is known replaced by its value.
pub fn fill(template: &str, context: &Value) -> String {
    let (mut filled, mut rest) = (String::new(), template);
    while let Some((before, after)) = rest.split_once("${{")
        && let Some((expression, after)) = after.split_once("}}")
    {
        let value = evaluate(expression, context);
        filled += before;
        filled += &value.map_or_else(|| format!("${{{{{expression}}}}}"), |it| text(&it));
        rest = after;
    }
    filled + rest
}

/// Whether the condition under a key such as `if` holds.
pub fn holds(condition: &Value, context: &Value) -> Option<bool> {
    let expression = text(condition).replace("${{", "").replace("}}", "");
    evaluate(&expression, context).map(|value| is_true(&value))
}

fn evaluate(expression: &str, context: &Value) -> Option<Value> {
    let tokens = Vec::from_iter(TOKEN.find_iter(expression).map(|token| token.as_str()));
    if tokens.is_empty() || tokens.len() > DEEPEST {
        return None;
    }
    let mut reader = Reader { tokens: tokens.into_iter().peekable(), context };
    reader.any().filter(|_| reader.tokens.next().is_none())
}

fn is_true(value: &Value) -> bool {
    !matches!(value, Value::Null | Value::Bool(false)) && *value != "" && *value != 0
}

struct Reader<'a> {
    tokens: Peekable<IntoIter<&'a str>>,
    context: &'a Value,
}

impl Reader<'_> {
    fn takes(&mut self, token: &str) -> bool {
        self.tokens.next_if_eq(&token).is_some()
    }

    fn any(&mut self) -> Option<Value> {
        self.chain("||", true, Self::all)
    }

    fn all(&mut self) -> Option<Value> {
        self.chain("&&", false, Self::comparison)
    }

    /// The first operand whose truth `decides`, or else the last.
    fn chain(
        &mut self,
        operator: &str,
        decides: bool,
        operand: fn(&mut Self) -> Option<Value>,
    ) -> Option<Value> {
        let mut value = operand(self);
        while self.takes(operator) {
            let next = operand(self);
            value = match value {
                Some(known) if is_true(&known) == decides => Some(known),
                Some(_) => next,
                None => next.filter(|next| next.is_boolean() && is_true(next) == decides),
            };
        }
        value
    }

    fn comparison(&mut self) -> Option<Value> {
        let left = self.operand();
        let Some(operator) =
            self.tokens.next_if(|it| it.starts_with(['<', '>']) || it.ends_with('='))
        else {
            return left;
        };
        let right = self.operand();
        let (left, right) = (text(&left?), text(&right?));
        let order = || left.parse::<f64>().ok()?.partial_cmp(&right.parse().ok()?);
        Some(Value::Bool(match operator {
            "==" => left.eq_ignore_ascii_case(&right),
            "!=" => !left.eq_ignore_ascii_case(&right),
            "<" => order()?.is_lt(),
            "<=" => order()?.is_le(),
            ">" => order()?.is_gt(),
            ">=" => order()?.is_ge(),
            _ => return None,
        }))
    }

    fn operand(&mut self) -> Option<Value> {
        match self.tokens.next()? {
            "!" => self.operand().map(|value| (!is_true(&value)).into()),
            "(" => (self.any(), self.takes(")")).0,
            quoted if quoted.starts_with('\'') => {
                Some(quoted.get(1..quoted.len() - 1)?.replace("''", "'").into())
            }
            name if self.takes("(") => {
                let mut arguments = Vec::new();
                while !self.takes(")") && self.tokens.peek().is_some() {
                    arguments.push(self.any());
                    self.takes(",");
                }
                call(name, &arguments.into_iter().collect::<Option<Vec<_>>>()?)
            }
            word => serde_json::from_str(word).ok().or_else(|| self.look_up(word)),
        }
    }

    fn look_up(&self, path: &str) -> Option<Value> {
        let is_whole = path.starts_with("matrix.") && self.context["matrix"].is_object();
        let known = self.context.pointer(&format!("/{}", path.replace('.', "/")));
        known.cloned().or(is_whole.then_some(Value::Null))
    }
}

fn call(function: &str, arguments: &[Value]) -> Option<Value> {
    let words = Vec::from_iter(arguments.iter().map(|it| text(it).to_lowercase()));
    Some(match (function.to_lowercase().as_str(), &words[..]) {
        ("always" | "success", []) => json!(true),
        ("failure" | "cancelled", []) => json!(false),
        ("contains", [whole, part]) => whole.contains(part).into(),
        ("startswith", [whole, part]) => whole.starts_with(part).into(),
        ("endswith", [whole, part]) => whole.ends_with(part).into(),
        ("format", [_, ..]) => {
            let put = |form: String, (at, value)| form.replace(&format!("{{{at}}}"), &text(value));
            arguments[1..].iter().enumerate().fold(text(&arguments[0]), put).into()
        }
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_known_decides_and_the_rest_stays_open() {
        let context = json!({"matrix": {"os": "ubuntu", "py": "3.12"}});
        for (condition, expected) in [
            ("matrix.os == 'Ubuntu' && !matrix.experimental", Some(true)),
            ("${{ needs.a.outputs.b && startsWith(matrix.os, 'mac') }}", Some(false)),
            ("needs.a.outputs.b == 'true' || (failure())", None),
            ("matrix.py >= 3", Some(true)),
            ("matrix.os < 3", None),
            ("((' , contains(", None),
        ] {
            assert_eq!(holds(&condition.into(), &context), expected, "{condition}");
        }
        let line = "tox -e ${{ matrix.tox || format('py{0}', matrix.py) }} ${{ steps.a }} ${{";
        assert_eq!(fill(line, &context), "tox -e py3.12 ${{ steps.a }} ${{");
    }
}
