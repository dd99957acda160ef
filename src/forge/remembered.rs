//! An answer of the forge's that is used again for a while.

use std::time::{Duration, Instant};

use tokio::sync::Mutex;

use crate::error::Result;

/// Short enough for a watch to notice that somebody has lost their rights.
pub const LIFETIME: Duration = Duration::from_secs(300);

pub struct Remembered<T>(Mutex<Option<(Instant, T)>>);

impl<T> Default for Remembered<T> {
    fn default() -> Self {
        Self(Mutex::new(None))
    }
}

impl<T: Clone> Remembered<T> {
    /// The answer, for which only one of those who want it at once will `ask`.
    pub async fn get(&self, ask: impl Future<Output = Result<T>>) -> Result<T> {
        let mut known = self.0.lock().await;
        if let Some((since, answer)) = &*known
            && since.elapsed() < LIFETIME
        {
            return Ok(answer.clone());
        }
        let answer = ask.await?;
        *known = Some((Instant::now(), answer.clone()));
        Ok(answer)
    }
}
