//! Review bots: who they are, how they are asked, and whether they have answered a commit.

use jiff::{SignedDuration, Timestamp};

use super::{Author, AuthorKind, Comment, Feedback, ReviewState};
use crate::config::{Bot, BotReview};
use crate::git::CommitId;

/// Name, trigger and logins of the bots that apply where the config lists none.
const DEFAULTS: [(&str, &str, &[&str]); 3] = [
    ("coderabbit", "@coderabbitai review", &["coderabbitai"]),
    ("codex", "@codex review", &["chatgpt-codex-connector"]),
    ("bugbot", "bugbot run", &["cursor", "cursor-com", "bugbot"]),
];

/// The configured bots, enabled or not.
pub fn all(config: &BotReview) -> Vec<Bot> {
    let bot = |(name, trigger, _): (&str, &str, _)| Bot {
        name: name.into(),
        trigger: trigger.into(),
        enabled: None,
    };
    config.bots.clone().unwrap_or_else(|| DEFAULTS.map(bot).into())
}

pub fn enabled(config: &BotReview) -> Vec<Bot> {
    all(config).into_iter().filter(Bot::is_enabled).collect()
}

impl Bot {
    pub fn is_enabled(&self) -> bool {
        self.enabled != Some(false)
    }

    /// The hidden marker of the comment that asks this bot to review `commit`.
    pub fn marker(&self, commit: CommitId) -> String {
        format!("trigger:{}:{commit}", self.name)
    }

    /// Whether `comment` asks this bot to review `commit`.
    pub fn is_asked_by(&self, comment: &Comment, commit: CommitId) -> bool {
        comment.body.contains(&self.marker(commit))
    }

    /// Whether `author` is this bot. A person with a similar name is not.
    pub fn is(&self, author: &Author) -> bool {
        let login = author.login.to_lowercase();
        let name = self.name.to_lowercase();
        let (login, is_app) = login
            .strip_suffix("[bot]")
            .map_or((login.as_str(), author.kind == AuthorKind::App), |login| (login, true));
        let known = DEFAULTS.iter().find(|(default, ..)| *default == name);
        // Reactions call every account a user, and say nothing of its kind.
        let may_be_app = is_app || author.kind == AuthorKind::Unknown;
        match known {
            Some((.., logins)) if may_be_app && logins.contains(&login) => true,
            None if login == name => true,
            _ => is_app && name.len() >= 4 && login.contains(&name),
        }
    }

    /// Whether it is one of the usual bots, whose findings are threads and all else is chatter.
    pub fn is_usual(&self) -> bool {
        DEFAULTS.iter().any(|(name, ..)| name.eq_ignore_ascii_case(&self.name))
    }

    /// Its newest comment, but for those that only acknowledge a trigger.
    pub fn last_comment<'a>(&self, comments: &'a [Comment]) -> Option<&'a Comment> {
        let is_receipt =
            |it: &Comment| it.body.to_lowercase().contains("auto-generated reply by coderabbit");
        comments
            .iter()
            .filter(|it| self.wrote(it) && !is_receipt(it))
            .max_by_key(|it| it.updated_at)
    }

    pub fn wrote(&self, comment: &Comment) -> bool {
        comment.author.as_ref().is_some_and(|author| self.is(author))
    }
}

/// Where a bot stands with the head of a pull request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Arrival {
    Arrived,
    #[strum(to_string = "awaiting")]
    Awaited {
        until: Timestamp,
    },
    /// It has reacted, or says that it is at work.
    Acknowledged {
        until: Timestamp,
    },
    Paused,
    /// It has refused, for its own rate limit.
    #[strum(to_string = "rate limited")]
    Limited,
    Missing,
}

impl Arrival {
    /// Until when it is worth waiting for.
    pub fn deadline(self) -> Option<Timestamp> {
        match self {
            Self::Awaited { until } | Self::Acknowledged { until } => Some(until),
            _ => None,
        }
    }

    pub fn of(bot: &Bot, feedback: &Feedback, config: &BotReview, now: Timestamp) -> Self {
        let asked =
            feedback.comments.iter().filter(|comment| bot.is_asked_by(comment, feedback.head));
        let since =
            asked.map(|comment| comment.created_at).fold(feedback.head_time, Timestamp::max);
        let reviews = || feedback.reviews.iter().filter(|review| bot.wrote(&review.text));
        // The commit decides where the forge tells it, and the time only where it does not.
        let is_current = |commit: Option<CommitId>, time| {
            commit.map_or(time >= since, |commit| commit == feedback.head)
        };
        let reviewed = reviews().any(|review| {
            review.state != ReviewState::Pending
                && is_current(review.commit, review.text.created_at)
        });
        let last_comment = bot.last_comment(&feedback.comments);
        let says = |words: &str| {
            last_comment.is_some_and(|comment| comment.body.to_lowercase().contains(words))
        };
        let mut reactions = feedback.reactions.iter().filter(|it| {
            it.created_at >= since && it.user.as_ref().is_some_and(|user| bot.is(user))
        });

        let is_working = says("review in progress by coderabbit.ai")
            || reviews().any(|review| review.state == ReviewState::Pending);
        // CodeRabbit edits one comment in place, and Codex approves with only a thumbs-up.
        let commented = last_comment.is_some_and(|comment| comment.updated_at >= since);
        let approved = reactions.clone().any(|reaction| reaction.is_thumbs_up);
        let after = |seconds: u64| {
            since
                .saturating_add(SignedDuration::from_secs(seconds.min(1 << 32) as i64))
                .unwrap_or(since)
        };
        let arrival = if says("review paused by coderabbit.ai") && !reviewed {
            Self::Paused
        } else if says("rate limited by coderabbit.ai") && commented && !reviewed {
            Self::Limited
        } else if !is_working && (reviewed || commented || approved) {
            Self::Arrived
        } else if is_working || reactions.next().is_some() {
            Self::Acknowledged { until: after(config.ack_timeout) }
        } else {
            Self::Awaited { until: after(config.arrival_timeout) }
        };
        if arrival.deadline().is_some_and(|until| until <= now) { Self::Missing } else { arrival }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::forge::{PullState, Reaction, Review};

    fn at(second: i64) -> Timestamp {
        Timestamp::from_second(second).unwrap()
    }

    fn author(login: &str, kind: AuthorKind) -> Option<Author> {
        Some(Author { login: login.into(), kind })
    }

    #[test]
    fn a_bot_is_judged_by_the_commit_that_it_reviewed() {
        let [old, head] = ["a", "b"].map(|digit| digit.repeat(40).parse().unwrap());
        let config = BotReview::default();
        let codex = &all(&config)[1];
        let mut feedback = Feedback {
            state: PullState::Open,
            head,
            head_time: at(1000),
            threads: vec![],
            reviews: vec![],
            comments: vec![],
            reactions: vec![],
            requested_reviewers: 0,
        };
        let review = |author, commit| Review {
            text: Comment { author, created_at: at(1100), ..Comment::default() },
            state: ReviewState::Commented,
            commit: Some(commit),
        };
        let eyes = |second| Reaction {
            is_thumbs_up: false,
            created_at: at(second),
            user: author("chatgpt-codex-connector[bot]", AuthorKind::Unknown),
        };

        feedback.reviews = vec![
            review(author("chatgpt-codex-connector", AuthorKind::App), old),
            review(author("codex-fan", AuthorKind::Person), head),
        ];
        feedback.reactions = vec![eyes(900)];
        assert_eq!(
            Arrival::of(codex, &feedback, &config, at(1200)),
            Arrival::Awaited { until: at(1300) }
        );
        assert_eq!(Arrival::of(codex, &feedback, &config, at(1300)), Arrival::Missing);
        feedback.reactions.push(eyes(1010));
        assert_eq!(
            Arrival::of(codex, &feedback, &config, at(1300)),
            Arrival::Acknowledged { until: at(1900) }
        );
        feedback.reviews.push(review(author("chatgpt-codex-connector", AuthorKind::App), head));
        assert_eq!(Arrival::of(codex, &feedback, &config, at(5000)), Arrival::Arrived);
    }

    #[test]
    fn coderabbit_is_read_by_the_comment_that_it_edits() {
        let config = BotReview::default();
        let arrival = |first: &str| {
            let said = |body: &str, second| Comment {
                body: format!("<!-- This is an auto-generated {body} -->"),
                author: author("coderabbitai", AuthorKind::App),
                updated_at: at(second),
                ..Comment::default()
            };
            let feedback = Feedback {
                state: PullState::Open,
                head: "a".repeat(40).parse().unwrap(),
                head_time: at(1000),
                threads: vec![],
                reviews: vec![],
                comments: vec![said(first, 1010), said("reply by CodeRabbit", 1020)],
                reactions: vec![],
                requested_reviewers: 0,
            };
            Arrival::of(&all(&config)[0], &feedback, &config, at(1100))
        };
        let working = arrival("comment: review in progress by coderabbit.ai");
        assert_eq!(working, Arrival::Acknowledged { until: at(1900) });
        assert_eq!(arrival("comment: rate limited by coderabbit.ai"), Arrival::Limited);
        assert_eq!(arrival("comment: summarize by coderabbit.ai"), Arrival::Arrived);
    }
}
