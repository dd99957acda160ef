//! Counts words at most once per text, and explains each miss:
//! `cargo run -p wade-cache --example word_count`.

use wade_cache::{Digest, Keyring, Manifest, Receipt, SecretKey, Store};

fn main() -> std::io::Result<()> {
    let directory = tempfile::tempdir()?;
    let store = Store::new(directory.path());
    let keyring = Keyring::new(SecretKey::generate()?, []);

    let mut previous = Manifest::new("count");
    for (text, separator) in [("a b,c", ' '), ("a b,c", ' '), ("a b,c", ','), ("a,b,c", ',')] {
        let manifest =
            Manifest::new("count").with("text", Digest::of(text)).with("separator", separator);
        if let Ok(receipt) = store.get(manifest.key(), &keyring) {
            println!("{text}: {} words, reused", receipt.output);
        } else {
            let words = text.split(separator).count();
            store.put(&Receipt::new(manifest.clone(), words), &keyring)?;
            let changed: Vec<_> =
                manifest.diff(&previous).into_iter().map(|change| change.field).collect();
            println!("{text}: {words} words, counted for a new {}", changed.join(" and "));
        }
        previous = manifest;
    }
    Ok(())
}
