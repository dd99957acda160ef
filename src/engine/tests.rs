//! The cache protocol, on a step that only counts.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use tempfile::TempDir;
use wade_graph::CancellationToken;

use super::*;
use crate::agents::Usage;
use crate::config::{Command, Profile};
use crate::error::{Error, Result};
use crate::manifest_kind::ManifestKind;
use crate::project::Project;
use crate::state::{Record, TaskStatus};

impl Reported for u32 {}

/// Doubles its input.
#[derive(Clone, Default)]
struct Double {
    acts: Rc<Cell<u32>>,
    at_work: Rc<Cell<u32>>,
    fails: bool,
    /// With a cost it is an agent.
    usd: Option<f64>,
}

impl Step for Double {
    type In = u32;
    type Out = u32;
    type Work = ();

    fn label(&self) -> Label {
        NodeKind::Check.named("double")
    }

    async fn inspect(&self, look: &Look, &input: &u32) -> Result<Need<Self>> {
        let todo = Todo::new(ManifestKind::Hooks.manifest().with("input", input), ())
            .unless_receipt(|receipt| receipt.output.as_u64().map(|it| it as u32))
            .claiming(Claim::Check)
            .claiming(Claim::Disk);
        let agent =
            Profile::resolve(look.config(), Command::Implement, &Default::default(), "x", None);
        Ok(if self.usd.is_some() { todo.starting(&agent) } else { todo }.into())
    }

    async fn act(&self, act: &mut Act, input: &u32, (): ()) -> Result<Done<Self>> {
        self.acts.update(|acts| acts + 1);
        assert_eq!(self.at_work.replace(1), 0, "the pool has one slot");
        tokio::task::yield_now().await;
        self.at_work.set(0);
        act.book("x", &Usage { usd: self.usd, ..Usage::default() });
        Ok(match self.fails {
            true => Done::error(Error::failed("it broke")),
            false => Done::ran(input * 2).keeping(input * 2),
        })
    }
}

struct Bench {
    project: Rc<Project>,
    step: Double,
    events: Rc<RefCell<Vec<String>>>,
    _directory: TempDir,
}

impl Bench {
    fn new() -> Self {
        let directory = TempDir::new().unwrap();
        git2::Repository::init(directory.path()).unwrap();
        let project = Project::with_new_key(directory.path());
        Self { project, step: Double::default(), events: Rc::default(), _directory: directory }
    }

    /// One task for each input, which doubles it twice.
    async fn run(&self, inputs: &[u32], options: Options) -> Summary {
        let events = self.events.clone();
        let observer = Rc::new(move |event: Event<'_>| match event {
            Event::Queued { row, .. } => events.borrow_mut().push(format!("{row} queued")),
            Event::Working { row, .. } => events.borrow_mut().push(format!("{row} working")),
            _ => {}
        });
        let options = Options { jobs: 1.try_into().ok(), ..options };
        let plan =
            Plan::new(&Run::new(&self.project, options, &CancellationToken::new(), observer));
        for (at, &input) in inputs.iter().enumerate() {
            let id = (at + 1).to_string().parse().unwrap();
            let lane = plan.lane(TaskReport::new(&id, ""), Record::default());
            let opened = lane.open(ManifestKind::Task.manifest(), ());
            let doubled = lane.step(self.step.clone(), lane.map(opened, move |()| Ok(input)));
            let again = lane
                .grow(doubled.clone(), |lane, _| lane.round(1).step(Double::default(), doubled));
            lane.end(again, "test", "again".into());
        }
        plan.execute().await
    }
}

/// The first doubling of each task, as its status and reason.
fn firsts(summary: &Summary) -> Vec<String> {
    let nodes = summary.nodes.iter().filter(|node| node.id.ends_with("double"));
    nodes.map(|it| format!("{}: {}", it.status, it.reason.as_deref().unwrap_or("-"))).collect()
}

#[tokio::test]
async fn a_receipt_stands_for_the_work_and_a_miss_is_explained() {
    let bench = Bench::new();
    assert_eq!(firsts(&bench.run(&[1], Options::default()).await), ["ran: it has not run before"]);
    assert_eq!(firsts(&bench.run(&[1], Options::default()).await), ["cached: -"]);
    assert_eq!(firsts(&bench.run(&[5], Options::default()).await), ["ran: `input` changed"]);
    assert_eq!(bench.step.acts.get(), 2);
}

#[tokio::test]
async fn a_dry_run_acts_on_nothing_and_stores_nothing() {
    let bench = Bench::new();
    let summary = bench.run(&[1], Options { dry_run: true, ..Options::default() }).await;
    assert_eq!(firsts(&summary), ["planned: it has not run before"]);
    assert_eq!(summary.tasks[0].status, TaskStatus::Planned);
    assert_eq!(bench.step.acts.get(), 0);
    assert!(!bench.project.state.root().exists());
}

#[tokio::test]
async fn redo_reaches_no_round_and_a_failure_takes_the_receipt_back() {
    let mut bench = Bench::new();
    let redo = || Options { redo: vec![NodeKind::Check], ..Options::default() };
    bench.run(&[1], Options::default()).await;
    let summary = bench.run(&[1], redo()).await;
    assert_eq!(firsts(&summary), ["ran: `--redo check` asks for it"]);
    assert_eq!(summary.nodes[2].status, NodeStatus::Cached);
    assert_eq!(summary.nodes[2].needs, ["1/check:double"]);

    bench.step.fails = true;
    assert_eq!(bench.run(&[1], redo()).await.tasks[0].next.as_deref(), Some("again"));
    assert_eq!(firsts(&bench.run(&[1], Options::default()).await), ["failed: it broke"]);
}

#[tokio::test]
async fn a_node_waits_for_its_claims_and_a_hit_does_not() {
    let bench = Bench::new();
    bench.run(&[7], Options::default()).await;
    bench.events.take();
    bench.run(&[1, 3, 7], Options::default()).await;
    assert_eq!(bench.events.borrow()[..2], ["1 working", "2 queued"]);
    assert!(!bench.events.borrow().iter().any(|event| event.starts_with('3')));
}

#[tokio::test]
async fn fail_fast_starts_nothing_more() {
    let mut bench = Bench::new();
    bench.step.fails = true;
    let summary = bench.run(&[1, 3], Options { fail_fast: true, ..Options::default() }).await;
    assert_eq!(summary.tasks[1].reason.as_deref(), Some("`--fail-fast` stopped it after task 1"));
    assert_eq!(bench.step.acts.get(), 1);
}

#[tokio::test]
async fn a_spent_budget_starts_no_agent() {
    let mut bench = Bench::new();
    bench.step.usd = Some(2.0);
    let summary = bench.run(&[1, 3], Options { budget_usd: Some(1.0), ..Options::default() }).await;
    assert_eq!(firsts(&summary)[1], "skipped: the budget of $1.00 is spent");
    assert_eq!((summary.exit_code(), summary.cost.usd), (75, 2.0));
}
