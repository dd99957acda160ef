//! No damage to a reviewer's answer turns it into an approval.

use super::answer::verdict_in;
use super::{Decision, Verdict};
use crate::mutation::fuzz;

#[test]
fn fuzzed_rejections_never_approve() {
    let samples = [
        "I cannot approve. My verdict:\n```json\n{\"verdict\": \"changes\", \"findings\": [{\"message\": \"approve?\", \"line\": 3}]}\n```",
        "{\"verdict\": \"changes\", \"summary\": \"No.\", \"findings\": []}",
    ];
    fuzz(&samples, |message| {
        if let Some(found) = verdict_in(message, samples[0]).as_ref().and_then(Verdict::from_answer)
        {
            assert!(found.verdict == Decision::Changes && !found.findings.is_empty());
        }
    });
}
