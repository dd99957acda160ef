//! Seeded properties of keys and receipts, and what the store does with damage.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use tempfile::TempDir;
use wade_cache::{Digest, Journal, Keyring, Manifest, Miss, Receipt, SecretKey, Store};

type Fields = BTreeMap<String, String>;

/// A tiny alphabet, so that equal manifests and shifted boundaries come up often.
fn fields() -> impl Strategy<Value = Fields> {
    prop::collection::btree_map("[ab\n]{0,2}", "[ab\0é]{0,2}", 0..4)
}

fn manifest(fields: &Fields) -> Manifest {
    Manifest::new("step").with_all(fields)
}

fn keyring(seed: u8) -> Keyring {
    Keyring::new(secret(seed), [])
}

fn secret(seed: u8) -> SecretKey {
    format!("ed25519-secret:{}", format!("{seed:02x}").repeat(32)).parse().unwrap()
}

fn store() -> (TempDir, Store) {
    let directory = TempDir::new().unwrap();
    let store = Store::new(directory.path());
    (directory, store)
}

fn file(directory: &TempDir, area: &str, digest: Digest) -> PathBuf {
    directory.path().join(format!("{area}/{digest:.2}/{digest}"))
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(42),
        failure_persistence: None,
        ..ProptestConfig::with_cases(96)
    })]

    #[test]
    fn keys_and_diffs_differ_exactly_when_inputs_do(a in fields(), b in fields()) {
        prop_assert_eq!(manifest(&a).key() == manifest(&b).key(), a == b);
        prop_assert_eq!(manifest(&a).diff(&manifest(&b)).is_empty(), a == b);
    }

    #[test]
    fn any_changed_input_changes_the_key(fields in fields(), name in "[ab]{0,2}") {
        let before = manifest(&fields);
        let value = fields.get(&name).map_or(String::new(), |old| format!("{old}a"));
        let after = before.clone().with(&name, value);
        prop_assert_ne!(before.key(), after.key());
        prop_assert_eq!(after.diff(&before).into_iter().map(|c| c.field).collect::<Vec<_>>(), [name]);
        prop_assert_ne!(before.key(), Manifest::new("other").with_all(&fields).key());
    }

    #[test]
    fn the_order_of_fields_does_not_matter(fields in fields()) {
        prop_assert_eq!(manifest(&fields).key(), Manifest::new("step").with_all(fields.iter().rev()).key());
    }

    #[test]
    fn a_cached_run_agrees_with_a_fresh_one(runs in prop::collection::vec(fields(), 1..8)) {
        let ((_directory, store), keyring) = (store(), keyring(1));
        for fields in runs.iter().chain(&runs) {
            let fresh = format!("{fields:?}");
            match store.get(manifest(fields).key(), &keyring) {
                Ok(receipt) => prop_assert_eq!(receipt.output, fresh),
                Err(miss) => {
                    prop_assert_eq!(miss, Miss::Absent);
                    store.put(&Receipt::new(manifest(fields), fresh), &keyring).unwrap();
                }
            }
        }
    }

    #[test]
    fn damage_never_yields_another_receipt(fields in fields(), at in any::<Index>(), flip in 1..=255u8) {
        let (keyring, receipt) = (keyring(1), Receipt::new(manifest(&fields), "passed"));
        let mut line = receipt.seal(&keyring).into_bytes();
        let at = at.index(line.len());
        prop_assert!(Receipt::open(&line[..at], &keyring).is_err());
        line[at] ^= flip;
        // A hex digit that only changed case still spells the same signature.
        prop_assert!(Receipt::open(&line, &keyring).ok().is_none_or(|read| read == receipt));
    }
}

#[test]
fn only_trusted_signers_count() {
    let ((_directory, store), step) = (store(), Manifest::new("step"));
    store.put(&Receipt::new(step.clone(), 1), &keyring(1)).unwrap();
    assert_eq!(store.get(step.key(), &keyring(2)), Err(Miss::Untrusted(secret(1).public())));
    assert!(store.get(step.key(), &Keyring::new(secret(2), [secret(1).public()])).is_ok());
}

#[test]
fn a_receipt_copied_to_another_key_is_a_miss() {
    let ((directory, store), keyring) = (store(), keyring(1));
    let steps = [Manifest::new("a"), Manifest::new("b")];
    for step in &steps {
        store.put(&Receipt::new(step.clone(), 1), &keyring).unwrap();
    }
    let [a, b] = steps.map(|step| step.key());
    fs::copy(file(&directory, "receipts", a), file(&directory, "receipts", b)).unwrap();
    assert!(matches!(store.get(b, &keyring), Err(Miss::Damaged(_))));
}

#[test]
fn a_later_format_is_named() {
    assert_eq!(Receipt::open(b"wade-receipt/2 x\n", &keyring(1)), Err(Miss::UnknownFormat(2)));
}

#[test]
fn gc_removes_what_verify_reports_and_keeps_the_rest() {
    let ((directory, store), keyring) = (store(), keyring(1));
    let (kept, broken) = (store.put_blob(b"kept").unwrap(), store.put_blob(b"broken").unwrap());
    let mut good = Receipt::new(Manifest::new("good"), 1);
    good.blobs.insert("log".into(), kept);
    let bad = Receipt::new(Manifest::new("bad"), 1);
    for receipt in [&good, &bad] {
        store.put(receipt, &keyring).unwrap();
    }
    fs::write(file(&directory, "receipts", bad.manifest.key()), "junk").unwrap();
    fs::write(file(&directory, "blobs", broken), "junk").unwrap();

    assert_eq!(store.blob(broken), None);
    assert_eq!(store.verify(&keyring).unwrap().faults.len(), 2);
    assert_eq!(store.gc(&keyring, Duration::from_secs(3600)).unwrap().files, 2);
    assert!(store.verify(&keyring).unwrap().faults.is_empty());
    assert_eq!(store.blob(kept).unwrap(), b"kept");
    assert_eq!(store.gc(&keyring, Duration::ZERO).unwrap().files, 2);
}

#[test]
fn gc_keeps_the_blobs_of_receipts_that_serve_another_reader() {
    let (directory, store) = store();
    let blobs = ["untrusted", "later", "orphan"].map(|it| store.put_blob(it.as_bytes()).unwrap());
    let [untrusted, later, orphan] = blobs;
    for digest in blobs {
        let blob = fs::File::open(file(&directory, "blobs", digest)).unwrap();
        blob.set_modified(SystemTime::UNIX_EPOCH).unwrap();
    }
    let mut receipt = Receipt::new(Manifest::new("theirs"), 1);
    receipt.blobs.insert("log".into(), untrusted);
    store.put(&receipt, &keyring(2)).unwrap();
    let newer = Manifest::new("newer");
    store.put(&Receipt::new(newer.clone(), 1), &keyring(1)).unwrap();
    let line = format!("wade-receipt/2 log={later}\n");
    fs::write(file(&directory, "receipts", newer.key()), line).unwrap();

    assert_eq!(store.gc(&keyring(1), Duration::from_secs(3600)).unwrap().files, 1);
    assert_eq!(store.get(receipt.manifest.key(), &keyring(2)), Ok(receipt));
    assert!(store.blob(later).is_some());
    assert!(store.blob(orphan).is_none());
}

#[test]
fn a_damaged_journal_is_an_error_until_it_is_salvaged() {
    let (directory, keyring) = (TempDir::new().unwrap(), keyring(1));
    let journal = Journal::new(directory.path().join("journal"));
    let entries = [1, 2].map(|n| Receipt::new(Manifest::new("launch"), n));
    for entry in &entries {
        journal.append(entry, &keyring).unwrap();
    }
    assert_eq!(journal.read(&keyring).unwrap(), entries);

    let bytes = fs::read(journal.path()).unwrap();
    fs::write(journal.path(), &bytes[..bytes.len() - 5]).unwrap();
    assert!(journal.read(&keyring).unwrap_err().to_string().starts_with("line 2"));
    journal.salvage(&keyring).unwrap();
    assert_eq!(journal.read(&keyring).unwrap(), entries[..1]);
}

#[test]
fn a_key_file_is_made_once() {
    let directory = TempDir::new().unwrap();
    let public = || SecretKey::load_or_create(&directory.path().join("a/key")).unwrap().public();
    assert_eq!(public(), public());
}

#[test]
fn only_the_same_key_decrypts_and_only_what_is_intact() {
    let mut encrypted = keyring(1).encrypt(b"unfinished work").unwrap();
    assert_eq!(keyring(1).decrypt(&encrypted).unwrap(), b"unfinished work");
    assert_eq!(Keyring::new(secret(2), [secret(1).public()]).decrypt(&encrypted), None);
    encrypted[30] ^= 1;
    assert_eq!(keyring(1).decrypt(&encrypted), None);
    assert_eq!(keyring(1).decrypt(b"short"), None);
}
