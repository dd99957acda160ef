//! One root field of a GraphQL request. Values travel as variables, never in the query's text.

use serde::Serialize;
use serde_json::{Map, Value, json};

#[derive(Clone)]
pub struct Operation {
    text: String,
    /// Name, GraphQL type and value.
    variables: Vec<(&'static str, String, Value)>,
    /// Whether it makes something that people are notified of, which GitHub limits by the hour.
    pub creates: bool,
}

impl Operation {
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), variables: Vec::new(), creates: false }
    }

    /// The mutation `name`, whose result is of no interest.
    pub fn mutation(name: &str, input: Value) -> Self {
        Self::mutation_for(name, input, "clientMutationId")
    }

    /// The mutation `name`, with a `selection` of its result.
    pub fn mutation_for(name: &str, input: Value, selection: &str) -> Self {
        let creates = name.starts_with("create")
            || matches!(name, "addComment" | "addPullRequestReviewThreadReply");
        let input_type = format!("{}{}Input!", name[..1].to_uppercase(), &name[1..]);
        let text = format!("{name}(input: $input) {{ {selection} }}");
        Self { creates, ..Self::new(text).with("input", &input_type, input) }
    }

    pub fn with(mut self, name: &'static str, kind: &str, value: impl Serialize) -> Self {
        self.variables.push((name, kind.into(), json!(value)));
        self
    }

    /// One request for all of `operations`. Their results are named `f0`, `f1` and so on.
    pub fn join(keyword: &str, operations: &[Self]) -> Value {
        let mut declared = Vec::new();
        let mut fields = String::new();
        let mut variables = Map::new();
        for (at, operation) in operations.iter().enumerate() {
            let words: Vec<_> = operation.text.split_whitespace().collect();
            fields += &format!("f{at}: {}\n", words.join(" ").replace('$', &format!("$f{at}_")));
            for (name, kind, value) in &operation.variables {
                declared.push(format!("$f{at}_{name}: {kind}"));
                variables.insert(format!("f{at}_{name}"), value.clone());
            }
        }
        let query = format!("{keyword}({}) {{\n{fields}}}", declared.join(", "));
        json!({"query": query, "variables": variables})
    }
}

/// The items of a connection in a reply.
pub fn items(connection: &Value) -> impl Iterator<Item = &Value> {
    crate::web::entries(&connection["nodes"]).filter(|node| !node.is_null())
}
