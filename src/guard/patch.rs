//! The files that a patch changes.

/// The paths in a patch of `apply_patch`, which opens with `*** Begin Patch`.
pub fn envelope_paths(patch: &str) -> Vec<String> {
    let headers = ["*** Add File:", "*** Update File:", "*** Delete File:", "*** Move to:"];
    let path = |line: &str| {
        let path = headers.iter().find_map(|header| line.trim_start().strip_prefix(header))?;
        Some(path.trim().to_owned())
    };
    patch.lines().filter_map(path).collect()
}

/// The paths in a unified diff, each without its first `strip` components.
pub fn diff_paths(diff: &str, strip: usize) -> Vec<String> {
    let name = |header: &str| header.split('\t').next().unwrap_or_default().trim().to_owned();
    let path = |(old, new): (&str, &str)| {
        let old = name(old.strip_prefix("--- ")?);
        let new = name(new.strip_prefix("+++ ")?);
        let path = if new == "/dev/null" { old } else { new };
        path.splitn(strip.saturating_add(1), '/').last().map(str::to_owned)
    };
    diff.lines().zip(diff.lines().skip(1)).filter_map(path).collect()
}
