//! Seeded fuzzing for tests of parsers.
//!
//! `WADE_FUZZ_ROUNDS` sets how many inputs each test tries, and `WADE_SEED` which.

use std::panic::{AssertUnwindSafe, catch_unwind};

use fastrand::Rng;

/// What has a meaning to one of the parsers, or a width that slicing can get wrong.
#[rustfmt::skip]
const PIECES: &[&str] = &[
    "\n", "\n\n", "\r\n", " ", "    ", "\t", "\u{a0}", "\u{feff}", "\0", "é", "İ", "添", "🎨", "```", "\n```\n",
    "\n~~~\n", "`", "#", "## ", "\\", "- ", "> ", "<!--", "-->", "<pre>", "---", "|", ":", ",", "[", "]", "{", "}",
    "(", ")", "\"", "'", "$", "${", "$(", "<<", "*", "..", "/", "=", "-", "0", "99999999999999999999",
];

/// Calls `check` on each sample and on mutations of them, and shrinks an input that makes it panic.
pub fn fuzz(samples: &[&str], check: impl Fn(&str)) {
    let setting = |name, default| std::env::var(name).map_or(default, |it| it.parse().unwrap());
    let seed = setting("WADE_SEED", 1);
    let rounds = setting("WADE_FUZZ_ROUNDS", 1000);
    let mut rng = Rng::with_seed(seed);
    let mutations = (0..rounds).map(|_| mutate(&mut rng, samples));
    let fails = |input: &String| catch_unwind(AssertUnwindSafe(|| check(input))).is_err();
    let mut inputs = samples.iter().map(|&sample| sample.to_owned()).chain(mutations);
    let Some(mut input) = inputs.find(fails) else { return };
    let without = |input: &str, at: usize| {
        let mut shorter = input.to_owned();
        shorter.remove(at);
        shorter
    };
    while let Some(shorter) = input.char_indices().map(|(at, _)| without(&input, at)).find(fails) {
        input = shorter;
    }
    panic!("seed {seed} fails on {input:?}");
}

fn mutate(rng: &mut Rng, samples: &[&str]) -> String {
    let mut text = samples[rng.usize(..samples.len())].to_owned();
    let span = |rng: &mut Rng, text: &str, longest: usize| {
        let start = text.floor_char_boundary(rng.usize(..=text.len()));
        start..text.floor_char_boundary(start + rng.usize(..=longest))
    };
    for _ in 0..rng.usize(1..6) {
        let donor = samples[rng.usize(..samples.len())];
        let (longest, new) = match rng.u8(..4) {
            0 => (20, ""),
            1 => (0, &donor[span(rng, donor, 60)]),
            kind => (usize::from(kind) - 2, PIECES[rng.usize(..PIECES.len())]),
        };
        text.replace_range(span(rng, &text, longest), new);
    }
    text
}
