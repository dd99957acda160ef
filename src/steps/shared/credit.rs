//! Who wrote the commits that become one.

use indexmap::IndexMap;

use crate::git::Commit;

/// A trailer for each author and co-author of `commits`, but for the one with the address `author`.
pub fn co_authors(commits: &[Commit], author: &str) -> Vec<String> {
    let mut people = IndexMap::new();
    for commit in commits.iter().filter(|commit| !commit.is_merge()) {
        let named = commit.trailers("Co-authored-by").filter_map(|value| {
            let (name, rest) = value.split_once('<')?;
            Some((name.trim(), rest.split_once('>')?.0))
        });
        for (name, email) in [(&*commit.author, &*commit.email)].into_iter().chain(named) {
            people
                .entry(email.to_lowercase())
                .or_insert(format!("Co-authored-by: {name} <{email}>"));
        }
    }
    people.shift_remove(&author.to_lowercase());
    people.into_values().collect()
}

/// `message` with those of `trailers` that it lacks.
pub fn with_trailers(message: &str, trailers: &[String]) -> String {
    let mut message = format!("{}\n", message.trim_end());
    let lacking: Vec<_> = trailers.iter().filter(|it| !message.contains(*it)).cloned().collect();
    let is_trailer = |line: &str| line.split_once(": ").is_some_and(|(key, _)| !key.contains(' '));
    let ends_in_trailers =
        message.rsplit_once("\n\n").is_some_and(|(_, end)| end.lines().all(is_trailer));
    if !lacking.is_empty() {
        message += if ends_in_trailers { "" } else { "\n" };
        message += &(lacking.join("\n") + "\n");
    }
    message
}
