//! Waiting for review bots, and people, to answer the head of a pull request.

use std::time::{Duration, Instant};

use jiff::{SignedDuration, Timestamp};
use wade_graph::CancellationToken;

use super::bots::{self, Arrival};
use super::{Feedback, Forge, PullState};
use crate::config::{Bot, BotReview};
use crate::error::{Cause, Result};
use crate::wait;

const FIRST_POLL: Duration = Duration::from_secs(1);
const LAST_POLL: Duration = Duration::from_secs(60);
/// A bot's "finished" can come before its last comments, by up to this many seconds.
const SETTLING: u64 = 60;
/// How long a wait for people lasts.
const QUIET: Duration = Duration::from_secs(600);
/// How many polls in a row may fail before the wait does.
const FAILED_POLLS: u32 = 3;

/// A pull request's feedback, and where each enabled bot stands.
pub struct Heard {
    pub feedback: Feedback,
    pub bots: Vec<(Bot, Arrival)>,
}

impl Heard {
    /// How many threads and requests for changes are open.
    pub fn open_points(&self) -> usize {
        self.feedback.unresolved().count() + self.feedback.change_requests().len()
    }

    /// Whether someone has reviewed the head, and nobody else has been asked to.
    fn is_complete(&self) -> bool {
        let Feedback { reviews, head, requested_reviewers, .. } = &self.feedback;
        let has_answer = self.bots.iter().any(|(_, arrival)| *arrival == Arrival::Arrived)
            || reviews.iter().any(|review| review.commit == Some(*head));
        has_answer && *requested_reviewers == 0
    }

    /// Until when more may still come.
    pub fn deadline(&self, config: &BotReview) -> Option<Timestamp> {
        let Feedback { reviews, comments, head, .. } = &self.feedback;
        let settling = SignedDuration::from_secs(SETTLING.min(config.arrival_timeout) as i64);
        let settled = |bot: &Bot| {
            if reviews.iter().any(|review| bot.wrote(&review.text) && review.commit == Some(*head))
            {
                return None;
            }
            Some(bot.last_comment(comments)?.updated_at + settling)
        };
        let deadlines = self.bots.iter().filter_map(|(bot, arrival)| {
            if *arrival == Arrival::Arrived { settled(bot) } else { arrival.deadline() }
        });
        deadlines
            .filter(|&until| until > Timestamp::now() && self.feedback.state == PullState::Open)
            .min()
    }
}

impl dyn Forge + '_ {
    /// One look. A default bot that has not been seen on any recent pull request is missing at once.
    pub async fn hear(&self, number: u64, config: &BotReview) -> Result<Heard> {
        let participants = async {
            if config.bots.is_none() { self.recent_participants().await } else { Ok(Vec::new()) }
        };
        let (feedback, participants) = futures_util::join!(self.feedback(number), participants);
        let (feedback, participants) = (feedback?, participants?);
        let is_absent =
            |bot: &Bot| config.bots.is_none() && !participants.iter().any(|it| bot.is(it));
        let arrival = |bot: Bot| match Arrival::of(&bot, &feedback, config, Timestamp::now()) {
            Arrival::Awaited { .. } if is_absent(&bot) => (bot, Arrival::Missing),
            arrival => (bot, arrival),
        };
        Ok(Heard { bots: bots::enabled(config).into_iter().map(arrival).collect(), feedback })
    }

    /// Waits for the bots, and then for people until they have answered or stayed quiet too long.
    pub async fn await_reviews(
        &self,
        number: u64,
        config: &BotReview,
        cancel: &CancellationToken,
    ) -> Result<Heard> {
        let started = Instant::now();
        let mut pause = FIRST_POLL;
        loop {
            let heard = self.await_bots(number, config, cancel, |_| {}).await?;
            let is_over = heard.feedback.state != PullState::Open || started.elapsed() > QUIET;
            if is_over || heard.open_points() > 0 || heard.is_complete() {
                return Ok(heard);
            }
            wait::sleep(pause, cancel).await?;
            pause = LAST_POLL.min(pause.mul_f64(1.5));
        }
    }

    /// Polls until no bot is worth waiting for. `waiting` hears of each poll that is not the last.
    pub async fn await_bots(
        &self,
        number: u64,
        config: &BotReview,
        cancel: &CancellationToken,
        mut waiting: impl FnMut(&Heard),
    ) -> Result<Heard> {
        let mut pause = FIRST_POLL;
        let mut failures = 0;
        loop {
            let left = match self.hear(number, config).await {
                Ok(heard) => {
                    let Some(deadline) = heard.deadline(config) else { return Ok(heard) };
                    waiting(&heard);
                    failures = 0;
                    deadline.duration_since(Timestamp::now()).try_into().unwrap_or_default()
                }
                Err(error) if error.is(Cause::Transient) && failures < FAILED_POLLS => {
                    failures += 1;
                    pause
                }
                Err(error) => return Err(error),
            };
            wait::sleep(pause.min(left), cancel).await?;
            pause = LAST_POLL.min(pause.mul_f64(1.5));
        }
    }
}
