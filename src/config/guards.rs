//! The keys whose loss would let work through unchecked, and the mistakes that would lose one.

/// Each with all that is below it. `*` stands for any one name.
const GUARDS: &[&str] = &[
    "ai.*.permission_mode",
    "ai.*.sandbox",
    "ai.permission_mode",
    "ai.review_implementation",
    "ai.sandbox",
    "cache.trusted_keys",
    "checks",
    "done",
    "hooks.commit_msg",
    "hooks.pre_commit",
    "permissions",
    "reviews",
    "run.budget_usd",
    "sandbox",
    "secrets",
    "ship",
];

/// Whether the unknown `key` is a guard, or the table of one, that is mistyped or wrongly indented.
///
/// `valid` are the names that its table does know.
pub(super) fn is_near_miss<'a>(key: &[String], valid: impl IntoIterator<Item = &'a str>) -> bool {
    let Some((name, parents)) = key.split_last() else { return false };
    let name = name.trim().to_lowercase().replace(['-', ' '], "_");
    let is_misplaced = GUARDS.iter().any(|guard| guard.rsplit('.').next() == Some(&name));
    is_misplaced
        || valid.into_iter().any(|meant| {
            let slips = if meant.len() < 6 { 1 } else { 2 };
            let meant_key = parents.iter().map(String::as_str).chain([meant]);
            strsim::damerau_levenshtein(&name, meant) <= slips && touches_a_guard(meant_key)
        })
}

fn touches_a_guard<'a>(key: impl Iterator<Item = &'a str> + Clone) -> bool {
    GUARDS.iter().any(|guard| {
        let pairs = || guard.split('.').zip(key.clone());
        // A name alone under `ai` is not the table of a guard.
        let ends_on_any = pairs().last().is_some_and(|(part, _)| part == "*");
        !ends_on_any && pairs().all(|(part, name)| part == "*" || part == name)
    })
}
