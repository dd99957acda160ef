//! Posting a comment exactly once.

use super::body;
use crate::comment::{Comment, marked};
use crate::error::Result;
use crate::secrets;
use crate::web::exactly_once;

/// Posts `text` with a hidden `marker`, by which it is found in `list` if the reply is lost.
pub(super) async fn post_once(
    text: &str,
    marker: &str,
    send: impl AsyncFn(&str) -> Result<()>,
    list: impl AsyncFn() -> Result<Vec<Comment>>,
) -> Result<()> {
    let text = marked(&secrets::mask(text), marker);
    body::check_size("the comment", &text)?;
    let look = async || Ok(list().await?.iter().any(|it| it.has_marker(marker)).then_some(()));
    exactly_once(async || send(&text).await, look).await
}
