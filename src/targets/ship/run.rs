//! The loop that starts passes as tasks become due or ready.

use std::rc::Rc;
use std::time::Duration;

use futures_util::future::LocalBoxFuture;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use indexmap::IndexMap;
use jiff::Timestamp;
use tokio::sync::{Mutex, mpsc};
use tokio::time::Instant;

use super::board::{Board, Entry, Phase};
use super::pass::{News, Passes, Purpose};
use super::poll::{Change, Poller, Subject};
use crate::engine::{Event, NodeReport, NodeStatus, Run, Summary};
use crate::error::{Error, Kind, Result};
use crate::services::Services;
use crate::targets::selection::Selection;
use crate::tasks::TaskId;
use crate::wait;

/// How long a ready task waits for others of its pass, so that they land together.
const GATHERING: Duration = Duration::from_millis(300);

enum Ended {
    /// The pass over what the command line selects.
    First(Result<Summary>),
    Pass(Purpose, Vec<TaskId>, Result<Summary>),
    Poll(Result<Vec<Change>>),
}

struct Shipping<'a> {
    passes: &'a Passes<'a>,
    poller: Option<&'a Mutex<Poller<'a>>>,
    board: Board,
    running: FuturesUnordered<LocalBoxFuture<'a, Ended>>,
    nodes: IndexMap<String, NodeReport>,
    /// Whether the first pass has read the selection.
    has_begun: bool,
    is_landing: bool,
    /// `None` while a poll is under way.
    next_poll: Option<Instant>,
    ready_since: Option<Instant>,
    is_cut_off: bool,
}

pub async fn ship(run: &Rc<Run>, selection: &Selection) -> Result<Summary> {
    let (project, started) = (&run.project, Instant::now());
    let is_in_ci = ["CI", "GITHUB_ACTIONS", "GITLAB_CI"]
        .iter()
        .any(|name| std::env::var(name).is_ok_and(|it| !matches!(it.as_str(), "" | "0" | "false")));
    if is_in_ci && project.config.cache.remote.is_none() {
        let error = Error::refused("in CI, `ship` starts no agent without `cache.remote`");
        run.budget
            .forbid(error.hint("a fresh runner would forget the rounds and the daily budget"));
    }
    let (sender, mut news) = mpsc::unbounded_channel();
    let services = Rc::new(Services::open(project, &run.cancel).await?);
    let passes = Passes { run, services: services.clone(), selection, news: sender };
    let (mut poller, mut marker) = (None, None);
    if run.options.watch {
        marker = Some(project.mark_run(&run.cancel).await);
        poller = Some(Mutex::new(Poller::new(run, &services, selection).await?));
    }

    let mut shipping = Shipping::new(&passes, poller.as_ref());
    while !shipping.is_over() {
        let alarm = shipping.alarm();
        let ended = tokio::select! {
            biased;
            Some(item) = news.recv() => {
                shipping.hear(item);
                None
            }
            Some(ended) = shipping.running.next() => Some(ended),
            () = tokio::time::sleep_until(alarm.unwrap_or(started)), if alarm.is_some() => None,
            () = run.cancel.cancelled(), if !run.cancel.is_cancelled() => None,
        };
        while let Ok(item) = news.try_recv() {
            shipping.hear(item);
        }
        if let Some(ended) = ended {
            shipping.finish(ended)?;
        }
        shipping.start();
    }
    if let Some(marker) = marker {
        marker.withdraw(&project.repo).await;
    }
    Ok(Summary { duration_ms: started.elapsed().as_millis() as u64, ..shipping.summary() })
}

impl<'a> Shipping<'a> {
    fn new(passes: &'a Passes<'a>, poller: Option<&'a Mutex<Poller<'a>>>) -> Self {
        let poll = Duration::from_secs_f64(passes.run.project.config.ship.poll);
        let running = FuturesUnordered::new();
        running.push(passes.first().map(Ended::First).boxed_local());
        Self {
            passes,
            poller,
            board: Board::new(poll),
            running,
            nodes: IndexMap::new(),
            has_begun: false,
            is_landing: false,
            next_poll: Some(Instant::now() + poll),
            ready_since: None,
            is_cut_off: false,
        }
    }

    fn run(&self) -> &'a Rc<Run> {
        self.passes.run
    }

    fn is_over(&self) -> bool {
        let is_settled = self.passes.selection.label.is_empty()
            && self.board.is_settled(self.run().budget.is_spent());
        self.running.is_empty()
            && (self.poller.is_none() || is_settled || self.run().cancel.is_cancelled())
    }

    /// When something is to start that no pass will tell of.
    fn alarm(&self) -> Option<Instant> {
        if self.run().cancel.is_cancelled() {
            return None;
        }
        let poll = if self.poller.is_some() && self.has_begun { self.next_poll } else { None };
        let landing =
            self.ready_since.map(|since| since + GATHERING).filter(|&at| at > Instant::now());
        poll.into_iter().chain(landing).min()
    }

    fn hear(&mut self, news: News) {
        match news {
            News::Began(located, stopper) => {
                let labels = &self.passes.selection.label;
                let has_label =
                    |it: &String| labels.iter().any(|label| label.eq_ignore_ascii_case(it));
                let is_named = self.passes.selection.ids.contains(&located.task.id)
                    || !located.task.labels.iter().any(has_label);
                let is_new = !self.board.entries.contains_key(&located.task.id);
                self.board.begin(located, stopper).is_named |= is_new && is_named;
                self.has_begun = true;
            }
            News::Ready(report) => {
                self.ready_since.get_or_insert_with(Instant::now);
                self.board.ready(*report);
            }
            News::Ended(report) => self.board.end(*report),
        }
    }

    fn finish(&mut self, ended: Ended) -> Result<()> {
        let (run, passes, poll) = (self.run(), self.passes, self.board.poll);
        match ended {
            Ended::First(Err(error))
                if self.poller.is_some() && (error.is_outage() || error.kind == Kind::Paused) =>
            {
                self.cut_off(&error);
                let again = async move {
                    wait::sleep(poll, &run.cancel).await?;
                    passes.first().await
                };
                self.running.push(again.map(Ended::First).boxed_local());
            }
            Ended::First(summary) => {
                self.add_nodes(summary?);
                self.has_begun = true;
            }
            Ended::Pass(purpose, ids, summary) => {
                self.is_landing &= purpose != Purpose::Land;
                match summary {
                    Ok(summary) => self.add_nodes(summary),
                    Err(error) => {
                        if error.kind != Kind::Interrupted {
                            run.warn(&error.message);
                        }
                        self.board.refuse(&ids, &error);
                    }
                }
            }
            Ended::Poll(changes) => {
                self.next_poll = Some(Instant::now() + poll);
                match changes {
                    Ok(changes) => {
                        if std::mem::take(&mut self.is_cut_off) {
                            run.say(Event::Note("The watch has contact again."));
                        }
                        changes.into_iter().for_each(|change| change.apply(&mut self.board));
                        run.budget.revive(Timestamp::now());
                        self.board.wake_rested(Timestamp::now());
                    }
                    Err(error) if error.kind == Kind::Interrupted => {}
                    // Waiting mends no token.
                    Err(error) if error.kind == Kind::Usage && self.running.is_empty() => {
                        return Err(error);
                    }
                    Err(error) => self.cut_off(&error),
                }
            }
        }
        Ok(())
    }

    fn cut_off(&mut self, error: &Error) {
        if !std::mem::replace(&mut self.is_cut_off, true) {
            self.run().say(Event::Warning(&format!("{}; the watch keeps trying", error.message)));
        }
    }

    fn start(&mut self) {
        if self.run().cancel.is_cancelled() {
            return;
        }
        let has_gathered = self.ready_since.is_some_and(|since| since.elapsed() >= GATHERING);
        if !self.is_landing && (has_gathered || !self.board.has(Phase::Tended)) {
            let ready = self.board.take_ready();
            if !ready.is_empty() {
                self.is_landing = true;
                self.ready_since = self.board.has(Phase::Ready).then(Instant::now);
                self.pass(Purpose::Land, ready);
            }
        }
        for ids in self.board.take_due() {
            self.pass(Purpose::Tend, ids);
        }
        if let Some(poller) = self.poller
            && self.has_begun
            && self.next_poll.take_if(|at| *at <= Instant::now()).is_some()
        {
            let subjects: Vec<_> = self.board.entries.values().filter_map(Subject::of).collect();
            let poll = async move { Ended::Poll(poller.lock().await.poll(&subjects).await) };
            self.running.push(poll.boxed_local());
        }
    }

    fn pass(&self, purpose: Purpose, ids: Vec<TaskId>) {
        let passes = self.passes;
        let pass = async move {
            let summary = passes.next(purpose, &ids).await;
            Ended::Pass(purpose, ids, summary)
        };
        self.running.push(pass.boxed_local());
    }

    /// A later pass's node takes the place of an earlier one's, unless it only reused its work.
    fn add_nodes(&mut self, summary: Summary) {
        for node in summary.nodes {
            match self.nodes.get_mut(&node.id) {
                Some(first)
                    if first.status == NodeStatus::Ran && node.status != NodeStatus::Failed => {}
                Some(first) => {
                    *first = NodeReport { needs: std::mem::take(&mut first.needs), ..node }
                }
                None => drop(self.nodes.insert(node.id.clone(), node)),
            }
        }
    }

    fn summary(self) -> Summary {
        let is_interrupted = self.run().is_interrupted();
        let report = |(id, entry): (TaskId, Entry)| {
            let mut report = entry.report?;
            if report.error.is_none()
                && matches!(entry.phase, Phase::Ready | Phase::Gone)
                && !entry.has_landed
            {
                report.stop(
                    Error::blocked("the run ended before it could land"),
                    format!("wade run ship {id}"),
                );
            }
            Some(report)
        };
        let tasks = self.board.entries.into_iter().filter_map(report).collect();
        let mut summary = Summary::new(tasks, self.nodes.into_values().collect());
        if is_interrupted && summary.exit_code() != Kind::Interrupted.exit_code() {
            summary.errors.push(Error::interrupted());
        }
        summary
    }
}
