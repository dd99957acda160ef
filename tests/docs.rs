//! The manual says what the program does, and its links lead somewhere.

use std::path::{Path, PathBuf};

use regex_lite::Regex;

use crate::support::{Outcome, World};

fn in_project(path: impl AsRef<Path>) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).unwrap()
}

/// Runs a command of the tutorial in `directory`, which it may change, and returns what it printed.
fn type_in(world: &World, directory: &mut PathBuf, command: &str) -> String {
    if let Some(path) = command.strip_prefix("cd ") {
        directory.push(path);
        return String::new();
    }
    let mut shell = world.command("sh");
    shell.args(["-c", &format!("exec 2>&1; {command}")]).current_dir(&directory);
    let outcome = Outcome::from(shell.output().unwrap());
    assert!(matches!(outcome.code, Some(0 | 75)), "{command}\n{}", outcome.out);
    // Progress, and what this system's sandbox lacks.
    let varying = regex(r"(?m)^(\[|warning: on this system).*\n");
    varying.replace_all(&outcome.out, "").replace(world.home.to_str().unwrap(), "/home/you")
}

/// The page with the output that each of its commands gives now.
fn played(page: &str) -> String {
    let world = World::new();
    let mut directory = world.home.clone();
    let block = regex(r"(?s)<!-- file: (\S+) -->\n```\w*\n(.*?)```|```console\n(.*?)```");
    let play = |found: &regex_lite::Captures<'_>| {
        let Some(session) = found.get(3) else {
            world.write(directory.join(&found[1]), &found[2]);
            return found[0].to_owned();
        };
        let commands = session.as_str().lines().filter_map(|line| line.strip_prefix("$ "));
        let typed = commands.map(|it| format!("$ {it}\n{}", type_in(&world, &mut directory, it)));
        format!("```console\n{}```", String::from_iter(typed))
    };
    block.replace_all(page, play).into_owned()
}

#[test]
fn the_tutorial_shows_real_output() {
    let path = in_project("docs/tutorial.md");
    let page = std::fs::read_to_string(&path).unwrap();
    let played = played(&page);
    // A time also decides how wide its column is.
    let timeless =
        |text: &str| regex(r" +(\d+ms|[\d.]+s)\b *| {2,}").replace_all(text, " ").into_owned();
    if timeless(&played) != timeless(&page) {
        expect_test::expect_file![path].assert_eq(&played);
    }
}

#[test]
fn the_example_task_file_reads_as_it_says() {
    let world = World::new();
    world.write("ISSUES.md", include_str!("../examples/ISSUES.md"));
    world.publish();
    let run = world.wade("run implement 5 4 --json").exits(0);
    assert!(!run.err.contains("ISSUES.md:"), "{}", run.err);
    assert_eq!(run.json()["tasks"].as_array().unwrap().len(), 3);
    assert_eq!(
        (run.task("2", "base"), run.task("3", "base")),
        ("main".into(), run.task("2", "branch"))
    );
}

/// The anchor that a forge gives each heading of a page.
fn anchors(page: &str) -> Vec<String> {
    let anchor = |line: &str| {
        let title = line.strip_prefix('#')?.trim_start_matches(['#', ' ']).to_lowercase();
        Some(regex(r"[^\w -]").replace_all(&title, "").replace(' ', "-"))
    };
    page.lines().filter_map(anchor).collect()
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let docs = std::fs::read_dir(in_project("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = docs.chain(["README.md", "CHANGELOG.md", "CONTRIBUTING.md"].map(in_project));
    let (link, mut broken) = (regex(r"\]\(([\w./-]*)(?:#([\w-]+))?\)"), Vec::new());
    for page in pages.filter(|page| page.extension().is_some_and(|it| it == "md")) {
        for found in link.captures_iter(&std::fs::read_to_string(&page).unwrap()) {
            let target =
                if found[1].is_empty() { page.clone() } else { page.with_file_name(&found[1]) };
            let has_heading = |anchor: regex_lite::Match<'_>| {
                anchors(&std::fs::read_to_string(&target).unwrap())
                    .iter()
                    .any(|it| it == anchor.as_str())
            };
            if !target.exists() || !found.get(2).is_none_or(has_heading) {
                broken.push(format!("{}: {}", page.display(), &found[0]));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}
