//! The labels with which wade keeps track of tasks.

/// The label of a task that an agent has started on and that is not ready yet.
pub const IN_PROGRESS: &str = "in-progress";

/// GitHub's limit, in characters.
const MAX_LABEL: usize = 50;

/// The labels that say who `did` something, such as `planned-by:claude`.
pub fn credits(did: &str, tool: &str, model: Option<&str>) -> Vec<String> {
    let model = model.filter(|model| !model.is_empty()).map(|model| format!("{did}-model:{model}"));
    let labels = [format!("{did}-by:{tool}")].into_iter().chain(model);
    labels.map(|label| label.replace(',', "").chars().take(MAX_LABEL).collect()).collect()
}

/// Whether `wanted` is among `labels`, in any case.
pub fn has_label(labels: &[String], wanted: &str) -> bool {
    labels.iter().any(|label| label == wanted || label.to_lowercase() == wanted.to_lowercase())
}

/// Whether wade puts this label on tasks to keep track of them.
pub fn is_bookkeeping(label: &str) -> bool {
    label == IN_PROGRESS
        || ["planned-", "implemented-", "review-addressed-", "complexity:"]
            .iter()
            .any(|start| label.starts_with(start))
}

/// The colour that wade-cli gives such a label, in hex digits.
pub fn label_colour(label: &str) -> &'static str {
    let colours = [
        (IN_PROGRESS, "FBCA04"),
        ("complexity:", "C5DEF5"),
        ("planned-", "BFD4F2"),
        ("implemented-", "D4C5F9"),
        ("review-addressed-", "E8D5F5"),
    ];
    colours
        .iter()
        .find(|(start, _)| label.starts_with(start))
        .map_or("EDEDED", |(_, colour)| colour)
}
