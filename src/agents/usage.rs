//! Tokens and dollars.

use std::ops::{Add, Sub};

use serde::{Deserialize, Serialize};

/// What a launch used. A figure that the tool does not report is unknown, not zero.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    pub usd: Option<f64>,
    /// The model that did the work, as the tool names it.
    pub model: Option<String>,
    /// Without the cached ones.
    pub input_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
    pub cached_tokens: Option<u64>,
}

impl Usage {
    /// The known figures of both.
    pub fn plus(&self, other: &Self) -> Self {
        fn sum<T: Add<Output = T>>(one: Option<T>, other: Option<T>) -> Option<T> {
            one.into_iter().chain(other).reduce(T::add)
        }
        Self {
            usd: sum(self.usd, other.usd),
            model: self.model.clone().or_else(|| other.model.clone()),
            input_tokens: sum(self.input_tokens, other.input_tokens),
            output_tokens: sum(self.output_tokens, other.output_tokens),
            cached_tokens: sum(self.cached_tokens, other.cached_tokens),
        }
    }

    /// What these running totals add to `earlier` ones. A total that fell was counted afresh.
    pub fn since(&self, earlier: &Self) -> Self {
        fn rise<T: Sub<Output = T> + PartialOrd>(now: Option<T>, then: Option<T>) -> Option<T> {
            now.map(|now| match then {
                Some(then) if then <= now => now - then,
                _ => now,
            })
        }
        Self {
            usd: rise(self.usd, earlier.usd),
            model: self.model.clone(),
            input_tokens: rise(self.input_tokens, earlier.input_tokens),
            output_tokens: rise(self.output_tokens, earlier.output_tokens),
            cached_tokens: rise(self.cached_tokens, earlier.cached_tokens),
        }
    }

    /// The same, from a tool whose input count includes the cached tokens.
    pub(super) fn without_cached_input(self) -> Self {
        let cached = self.cached_tokens.unwrap_or(0);
        Self { input_tokens: self.input_tokens.map(|all| all.saturating_sub(cached)), ..self }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn running_totals_are_counted_once_and_unknown_stays_unknown() {
        let usage = |usd, output_tokens| Usage { usd, output_tokens, ..Usage::default() };
        let first = usage(Some(1.0), Some(10));
        assert_eq!(usage(Some(3.0), None).since(&first), usage(Some(2.0), None));
        assert_eq!(usage(Some(0.5), Some(4)).since(&first), usage(Some(0.5), Some(4)));
        assert_eq!(usage(None, Some(1)).plus(&usage(None, Some(2))), usage(None, Some(3)));
    }
}
