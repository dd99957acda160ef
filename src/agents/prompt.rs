//! The prompts, as templates embedded in the binary.

use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};
use wade_cache::Digest;

use super::Role;

const TEMPLATES: &[(&str, &str)] = &[
    ("implement", include_str!("prompts/implement.md")),
    ("fix", include_str!("prompts/fix.md")),
    ("resolve", include_str!("prompts/resolve.md")),
    ("address", include_str!("prompts/address.md")),
    ("review", include_str!("prompts/review.md")),
    ("task", concat!(include_str!("prompts/task.md"), include_str!("prompts/comments.md"))),
    ("ending", include_str!("prompts/ending.md")),
    ("workspace", include_str!("prompts/workspace.md")),
];

/// The prompt for `role`. Values are inserted as text and never read as templates.
pub fn render(role: Role, values: &serde_json::Value) -> String {
    let mut environment = Environment::new();
    let syntax = SyntaxConfig::builder().trim_blocks(true).keep_trailing_newline(true).build();
    environment.set_syntax(syntax.expect("the default delimiters are valid"));
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.add_filter("data", |text: &str, label: &str| fence(label, text));
    for (name, source) in TEMPLATES {
        environment.add_template(name, source).expect("the built-in prompts parse");
    }
    let prompt =
        environment.get_template(role.name()).and_then(|template| template.render(Serde(values)));
    prompt.expect("every role has a prompt, and is given its values")
}

/// Marks `text` as data. The tag holds a hash of the text, so the text cannot hold the closing tag.
pub fn fence(label: &str, text: &str) -> String {
    let tag = format!("{label}-{:.16}", Digest::of(text));
    format!("<{tag}>\n{}\n</{tag}>", text.trim_end())
}
