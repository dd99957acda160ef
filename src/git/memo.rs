//! Answers about history, which never change and which a run asks for many times.

use std::cell::RefCell;
use std::collections::HashMap;
use std::hash::Hash;

use crate::error::Result;

/// It starts afresh at this size, so a watch does not grow.
const MOST: usize = 8192;

pub struct Memo<Question, Answer>(RefCell<HashMap<Question, Answer>>);

impl<Question, Answer> Default for Memo<Question, Answer> {
    fn default() -> Self {
        Self(RefCell::default())
    }
}

impl<Question: Hash + Eq, Answer: Clone> Memo<Question, Answer> {
    pub fn get(
        &self,
        question: Question,
        work_out: impl FnOnce() -> Result<Answer>,
    ) -> Result<Answer> {
        if let Some(known) = self.0.borrow().get(&question) {
            return Ok(known.clone());
        }
        let answer = work_out()?;
        let mut known = self.0.borrow_mut();
        if known.len() == MOST {
            known.clear();
        }
        known.insert(question, answer.clone());
        Ok(answer)
    }
}
