//! The shape of the source: no import runs upward or in a circle, and some names stay in one place.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use indexmap::IndexSet;
use petgraph::algo::tarjan_scc;
use petgraph::graph::DiGraph;
use regex_lite::Regex;
use walkdir::WalkDir;

/// The top-level modules that stand above the rest, highest first.
const LAYERS: &[&[&str]] =
    &[&["cli"], &["attended"], &["targets"], &["steps"], &["engine", "workspace"]];

/// A module's file, without its comments and tests. Paths start at `crate`.
struct Module {
    code: String,
    /// Each path that it imports or writes out.
    uses: Vec<String>,
    /// The paths that it only passes on, by their last part.
    exports: BTreeMap<String, String>,
}

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).unwrap()
}

fn is_within(path: &str, module: &str) -> bool {
    format!("{path}::").starts_with(&format!("crate::{module}::"))
}

/// The paths of a `use` item, with its braces multiplied out.
fn expand(tree: &str) -> Vec<String> {
    let Some(close) = tree.find('}') else {
        let paths = tree.split(',').map(|path| path.trim().trim_end_matches("::self"));
        return paths.filter(|path| !path.is_empty()).map(str::to_owned).collect();
    };
    let open = tree[..close].rfind('{').unwrap();
    let start = tree[..open].rfind(['{', ',']).map_or(0, |at| at + 1);
    let inner = expand(&tree[open + 1..close]);
    let inner: Vec<_> = inner.iter().map(|path| format!("{}{path}", &tree[start..open])).collect();
    expand(&format!("{}{}{}", &tree[..start], inner.join(","), &tree[close + 1..]))
}

/// `path` as it is meant in `module`. A name from another crate comes out as one of the module's.
fn absolute(module: &str, path: &str) -> String {
    match path.split_once("::") {
        Some(("crate", _)) => path.to_owned(),
        Some(("super", rest)) => absolute(module.rsplit_once("::").unwrap().0, rest),
        Some(("self", rest)) => format!("{module}::{rest}"),
        _ => format!("{module}::{path}"),
    }
}

fn read_module(name: &str, text: &str) -> Module {
    let text = text.split("#[cfg(test)]\nmod tests").next().unwrap();
    let code = regex(r"(?m)(^|\s)//.*").replace_all(text, "").into_owned();
    let item = regex(r"(?m)^\s*(pub(?:\(\w+\))? )?use ([^;]*);");
    let (mut imports, mut exports, mut uses) = (BTreeMap::new(), BTreeMap::new(), Vec::new());
    for found in item.captures_iter(&code) {
        for written in expand(&found[2]) {
            let path = absolute(name, written.split(" as ").next().unwrap());
            let last = written.rsplit([':', ' ']).next().unwrap().to_owned();
            if found.get(1).is_some() {
                exports.insert(last, path);
            } else {
                imports.insert(last, path.clone());
                uses.push(path);
            }
        }
    }
    for found in regex(r"(\w+)((?:::\w+)+)").captures_iter(&item.replace_all(&code, "")) {
        uses.push(match imports.get(&found[1]) {
            Some(start) => format!("{start}{}", &found[2]),
            None => absolute(name, &found[0]),
        });
    }
    Module { code, uses, exports }
}

fn modules() -> BTreeMap<String, Module> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut modules = BTreeMap::new();
    for file in WalkDir::new(&root).into_iter().map(|entry| entry.unwrap().into_path()) {
        let relative = file.strip_prefix(&root).unwrap().to_str().unwrap();
        let Some(stem) = relative.strip_suffix(".rs") else { continue };
        let name = format!("crate::{}", stem.trim_end_matches("/mod").replace('/', "::"));
        let module = read_module(&name, &std::fs::read_to_string(&file).unwrap());
        modules.insert(name, module);
    }
    modules
}

/// The module that defines the item at `path`, through any re-exports. `None` for a module itself.
fn definer<'a>(modules: &'a BTreeMap<String, Module>, path: &str) -> Option<&'a str> {
    if modules.contains_key(path) {
        return None;
    }
    let (name, module) =
        modules.iter().rfind(|(name, _)| path.starts_with(&format!("{name}::")))?;
    let item = path[name.len() + 2..].split("::").next().unwrap();
    let is_defined_here =
        || regex(&format!(r"(fn|struct|enum|const) {item}\b")).is_match(&module.code);
    match (module.exports.get(item), module.exports.get("*")) {
        (Some(export), _) => definer(modules, export),
        (None, Some(glob)) if !is_defined_here() => definer(modules, glob),
        _ => Some(name),
    }
}

/// Each module with each other one that it uses.
fn imports(modules: &BTreeMap<String, Module>) -> BTreeSet<(&str, &str)> {
    let mut imports = BTreeSet::new();
    for (name, module) in modules {
        let used = module.uses.iter().filter_map(|path| definer(modules, path));
        imports.extend(used.map(|used| (name.as_str(), used)));
    }
    imports.retain(|&(user, used)| user != used);
    imports
}

/// The circles among `imports`, where a folder counts as one thing to all that is outside it.
fn circles(imports: &BTreeSet<(&str, &str)>) -> Vec<Vec<String>> {
    let parted = |&(user, used): &(&str, &str)| {
        let shared = user.split("::").zip(used.split("::")).take_while(|(a, b)| a == b).count();
        [user, used].map(|name| Vec::from_iter(name.split("::").take(shared + 1)).join("::"))
    };
    let mut names = IndexSet::new();
    let edges = imports.iter().map(|import| parted(import).map(|name| names.insert_full(name).0));
    let graph = DiGraph::<(), (), usize>::from_edges(edges.map(|[user, used]| (user, used)));
    let circles = tarjan_scc(&graph).into_iter().filter(|circle| circle.len() > 1);
    circles.map(|circle| circle.iter().map(|at| names[at.index()].clone()).collect()).collect()
}

#[test]
fn no_import_runs_upward_or_in_a_circle() {
    let modules = modules();
    let imports = imports(&modules);
    assert!(imports.contains(&("crate::project", "crate::git::repo")), "re-exports are followed");
    assert_eq!(circles(&imports), Vec::<Vec<String>>::new());

    let depth = |name| {
        let layer = LAYERS.iter().position(|layer| layer.iter().any(|it| is_within(name, it)));
        layer.unwrap_or(LAYERS.len())
    };
    let upward: Vec<_> = imports.iter().filter(|(user, used)| depth(user) > depth(used)).collect();
    assert!(upward.is_empty(), "{upward:?}");
}

#[test]
fn a_circle_is_found_through_a_folder_and_a_re_export() {
    let files = [
        ("crate::a", "pub use one::One;"),
        ("crate::a::one", "pub struct One;"),
        ("crate::a::two", "fn two() { super::super::b::run() }"),
        ("crate::b", "use crate::{a::{self}, c};\npub fn run() { a::One; }"),
    ];
    let modules = files.map(|(name, text)| (name.to_owned(), read_module(name, text))).into();
    assert_eq!(circles(&imports(&modules)).concat().len(), 2);
}

#[test]
fn clap_and_each_forge_stay_in_their_folders() {
    let homes: [(&str, &[&str]); 2] = [
        (r"\bclap(_\w+)?::", &["cli"]),
        (r"\bgithub::|\boctocrab::", &["forge::github", "services"]),
    ];
    for (name, module) in &modules() {
        for (pattern, homes) in homes {
            let is_at_home = homes.iter().any(|home| is_within(name, home));
            assert!(is_at_home || !regex(pattern).is_match(&module.code), "{name} has {pattern}");
        }
    }
}
