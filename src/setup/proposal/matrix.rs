//! The rows of a workflow's matrix that an ordinary machine can stand in for.

use serde_json::{Map, Value};

use super::job::{each, entries, text};

const MOST_ROWS: usize = 256;
#[rustfmt::skip]
const FOREIGN: &[&str] = &[
    "windows", "macos", "darwin", "nightly", "beta", "canary", "pypy", "jruby", "truffleruby",
    "musl", "aarch64", "arm64", "arm-", "i686", "wasm", "android", "bsd", "lowest", "minimal", "msrv",
    "armv", "powerpc", "ppc64", "riscv", "s390x",
];

/// Whether a runner or a toolchain is of another system, or no usual release.
pub fn is_foreign(value: &Value) -> bool {
    match value {
        Value::Object(map) => map.values().any(is_foreign),
        other => FOREIGN.iter().any(|word| text(other).to_lowercase().contains(word)),
    }
}

/// A matrix that is worked out during the run has one row, which is null.
pub fn rows(matrix: &Value) -> Vec<Value> {
    if matrix.is_string() || entries(matrix).any(|(_, values)| values.is_string()) {
        return vec![Value::Null];
    }
    let is_axis = |name: &str| !matches!(name, "include" | "exclude") && matrix.get(name).is_some();
    let mut rows = vec![Map::new()];
    for (name, values) in entries(matrix).filter(|(name, _)| is_axis(name)) {
        let with = |row: &Map<_, _>, value: &Value| {
            row.clone().into_iter().chain([(name.clone(), value.clone())]).collect()
        };
        let usual = || each(values).iter().filter(|value| !is_foreign(value));
        let product = rows.iter().flat_map(|row| usual().map(|value| with(row, value)));
        rows = product.take(MOST_ROWS).collect();
    }
    let fits = |row: &Map<_, _>, (name, value): (&String, &Value)| row.get(name) == Some(value);
    let excluded = each(&matrix["exclude"]);
    rows.retain(|row| !excluded.iter().any(|it| entries(it).all(|entry| fits(row, entry))));

    let mut added = Vec::new();
    for extra in each(&matrix["include"]).iter().filter_map(Value::as_object) {
        let is_extended = |row: &&mut Map<_, _>| {
            !row.is_empty() && extra.iter().all(|entry| !is_axis(entry.0) || fits(row, entry))
        };
        let extended = rows.iter_mut().filter(is_extended).map(|row| row.extend(extra.clone()));
        if extended.count() == 0 {
            added.push(extra.clone());
        }
    }
    rows.retain(|row| !row.is_empty() || added.is_empty());
    rows.into_iter().chain(added).map(Value::Object).filter(|row| !is_foreign(row)).collect()
}
