//! The live view: one line for each task, with its node, time and cost, and what its agent is doing.

use std::time::Instant;

use console::{Term, style};
use indexmap::IndexMap;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use super::Table;
use super::format::{self, literal};
use crate::engine::{Event, NodeStatus};
use crate::error::Awaited;
use crate::process::terminal;
use crate::state::TaskStatus;

const SPINNER: [&str; 10] = ["⠋", "⠙", "⠹", "⠸", "⠼", "⠴", "⠦", "⠧", "⠇", "⠏"];

#[derive(Default)]
pub struct Live {
    rows: IndexMap<String, Row>,
    /// Lines to print above the view, held back while a child has the terminal.
    pending: Vec<String>,
    bar: Option<ProgressBar>,
    frame: usize,
}

#[derive(Default)]
struct Row {
    title: String,
    phase: Phase,
    node: String,
    /// What its agent is doing, or what holds it up, which is shown in place of the title.
    action: Option<String>,
    /// The last reason that was printed above the view. A watch meets the same one again and again.
    told: String,
    began: Option<Instant>,
    took_ms: Option<u64>,
    usd: Option<f64>,
}

/// In the order in which rows are kept when not all of them fit.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Phase {
    Working,
    Failed,
    #[default]
    Waiting,
    Stopped,
    Done,
}

impl Live {
    pub fn observe(&mut self, event: Event<'_>) {
        match event {
            Event::Began { headline, rows } => {
                self.pending.extend((!headline.is_empty()).then(|| literal(&headline)));
                let row = |title: String| Row {
                    title: literal(&title),
                    node: "waiting".into(),
                    ..Row::default()
                };
                // A watch adds rows as it goes.
                for (name, title) in rows {
                    self.rows.entry(name).or_insert_with(|| row(title));
                }
            }
            Event::Warning(warning) => self.pending.push(super::streams::warning(warning)),
            Event::Note(words) => self.pending.push(format::literal_lines(words)),
            Event::Waiting { row, what } => {
                self.set(row, Phase::Working, format!("waits for {what}"))
            }
            Event::Queued { row, node } => {
                self.set(row, Phase::Waiting, format!("{node} (queued)"))
            }
            Event::Working { row, node, .. } => self.set(row, Phase::Working, node.into()),
            Event::Action { row, what } => self.rows[row].action = Some(literal(what)),
            Event::Spent { row, usd } => *self.rows[row].usd.get_or_insert(0.0) += usd,
            Event::NodeEnded { row, report } if report.task.is_none() => {
                let phase =
                    if report.status == NodeStatus::Failed { Phase::Failed } else { Phase::Done };
                self.set(row, phase, report.status.to_string());
            }
            Event::NodeEnded { row, report } if report.status == NodeStatus::Failed => {
                let reason = report.reason.as_deref().unwrap_or_default();
                self.tell(row, &report.label.to_string(), reason);
            }
            Event::NodeEnded { .. } => {}
            Event::TaskEnded(task) => {
                let phase = match task.status {
                    TaskStatus::Done | TaskStatus::Planned => Phase::Done,
                    TaskStatus::Failed => Phase::Failed,
                    TaskStatus::Blocked | TaskStatus::Paused | TaskStatus::Waiting => {
                        Phase::Stopped
                    }
                };
                let (row, standing) = (task.id.as_str(), format::standing(task));
                self.set(row, phase, standing.clone());
                if let Some(why) = format::obstacle(task) {
                    self.rows[row].action = Some(literal(why));
                    if matches!(task.waits_for, None | Some(Awaited::Answer)) {
                        self.tell(row, &standing, why);
                    }
                }
            }
        }
    }

    fn tell(&mut self, row: &str, what: &str, reason: &str) {
        if self.rows[row].told != reason {
            self.rows[row].told = reason.to_owned();
            let line = literal(&format!("{row} {what}: {reason}"));
            self.pending.push(style(line).for_stderr().dim().to_string());
        }
    }

    fn set(&mut self, row: &str, phase: Phase, node: String) {
        let row = &mut self.rows[row];
        row.phase = phase;
        row.node = node;
        row.action = None;
        match phase {
            Phase::Working => {
                // A task that a watch takes up again starts a new clock.
                if row.took_ms.take().is_some() || row.began.is_none() {
                    row.began = Some(Instant::now());
                }
            }
            Phase::Waiting => {}
            _ => {
                row.took_ms =
                    row.took_ms.or(row.began.map(|began| began.elapsed().as_millis() as u64))
            }
        }
    }

    pub fn draw(&mut self) {
        if terminal::is_lent() {
            // The lines stay where they are, since clearing them could take a prompt with them.
            if let Some(bar) = self.bar.take() {
                bar.set_draw_target(ProgressDrawTarget::hidden());
            }
            return;
        }
        self.frame += 1;
        let view = self.view();
        let bar = self.bar.get_or_insert_with(|| {
            let style = ProgressStyle::with_template("{msg}").expect("the template is valid");
            ProgressBar::with_draw_target(None, ProgressDrawTarget::stderr()).with_style(style)
        });
        for line in self.pending.drain(..) {
            bar.println(super::defused(&super::wrap::fitted(&line, &Term::stderr())));
        }
        bar.set_message(super::defused(&view).into_owned());
        // At the end of the line, the echo of `^C` would wrap and leave a line of the view behind.
        Term::stderr().write_str("\r").ok();
    }

    pub fn close(&mut self) {
        if let Some(bar) = self.bar.take() {
            bar.finish_and_clear();
        }
        self.pending.drain(..).for_each(super::note);
    }

    fn view(&self) -> String {
        let (height, width) = Term::stderr().size();
        let room = usize::from(height).saturating_sub(4).max(1);
        let mut shown: Vec<usize> = (0..self.rows.len()).collect();
        shown.sort_by_key(|&at| self.rows[at].phase);
        let hidden = shown.split_off(room.min(shown.len()));
        shown.sort_unstable();

        let mut table = Table::default();
        for (name, row) in shown.into_iter().filter_map(|at| self.rows.get_index(at)) {
            let mark = match row.phase {
                Phase::Working => style(SPINNER[self.frame % SPINNER.len()]).cyan(),
                Phase::Waiting => style("·").dim(),
                Phase::Done => style("✓").green(),
                Phase::Failed => style("✗").red(),
                Phase::Stopped => style("‖").yellow(),
            };
            let running = || row.began.map(|began| began.elapsed().as_secs() * 1000);
            let time = row.took_ms.or_else(running).map(|ms| {
                if ms < 10_000 { format!("{}s", ms / 1000) } else { format::duration(ms) }
            });
            table.row([
                format!("{} {}", mark.for_stderr(), literal(name)),
                format!("{:<20}", literal(&row.node)),
                format!("{:>6}", time.unwrap_or_default()),
                format!("{:>6}", row.usd.map(format::dollars).unwrap_or_default()),
                style(row.action.as_ref().unwrap_or(&row.title)).for_stderr().dim().to_string(),
            ]);
        }
        let mut view = table.render(Some(usize::from(width).saturating_sub(1)));
        if !hidden.is_empty() {
            let done = hidden.iter().filter(|&&at| self.rows[at].phase == Phase::Done).count();
            view += &format!("\n  and {} more, {done} of them done", hidden.len());
        }
        if let Some(usd) = self.rows.values().filter_map(|row| row.usd).reduce(|a, b| a + b) {
            view += &format!("\n  {} so far", format::dollars(usd));
        }
        view
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::TaskReport;
    use crate::error::Error;

    #[test]
    fn a_row_shows_its_agent_s_action_and_the_view_the_cost_so_far() {
        let mut live = Live::default();
        for row in ["42", "43"] {
            let rows = vec![(row.to_owned(), format!("title {row}"))];
            live.observe(Event::Began { headline: String::new(), rows });
            live.observe(Event::Working { row, node: "launch", detail: "" });
            live.observe(Event::Spent { row, usd: 0.25 });
        }
        live.observe(Event::Action { row: "42", what: "Bash cargo\x1b[2J test" });
        let view = console::strip_ansi_codes(&live.view()).into_owned();
        assert!(view.contains("Bash cargo test") && view.contains("title 43"), "{view}");
        assert!(!view.contains("title 42") && view.ends_with("$0.50 so far"), "{view}");
    }

    #[test]
    fn what_blocks_a_task_is_told_once() {
        let mut task = TaskReport::new(&"42".parse().unwrap(), "title");
        task.stop(Error::blocked("it is claimed"), String::new());
        let mut live = Live::default();
        live.observe(Event::Began {
            headline: String::new(),
            rows: vec![("42".into(), "".into())],
        });
        live.observe(Event::TaskEnded(&task));
        live.observe(Event::TaskEnded(&task));
        assert_eq!(console::strip_ansi_codes(&live.pending.concat()), "42 blocked: it is claimed");
    }
}
