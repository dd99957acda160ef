//! Wiring steps into a graph, and running it.

use std::cell::RefCell;
use std::rc::Rc;

use wade_cache::Manifest;
use wade_graph::{CancellationToken, Graph, Inputs, NodeId, Outcome};

use super::context::{Act, Look};
use super::evaluate::evaluate;
use super::event::Event;
use super::label::{Label, NodeKind};
use super::lane::Lane;
use super::listing::{self, Node};
use super::report::{NodeReport, NodeStatus, Summary, TaskReport};
use super::run::{Reservation, Run};
use super::step::{Done, Need, Step};
use crate::error::{Error, Kind, Result};
use crate::state::Record;

/// Why a node has no value. It holds for all that need the node.
#[derive(Clone, Debug)]
pub enum Halt {
    Failed(Error),
    /// In a dry run: it depends on what the node with this label would do.
    Undecided(String),
    /// The task needs nothing more.
    Finished,
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

pub type Output<T> = wade_graph::Output<T, Halt>;

/// The graph of a run, and the place in it where steps are being added. Clones share the graph.
#[derive(Clone)]
pub struct Plan {
    pub run: Rc<Run>,
    graph: Graph<Node, Halt>,
    lanes: Rc<RefCell<Vec<Rc<Lane>>>>,
    errors: Rc<RefCell<Vec<Error>>>,
    lane: Option<Rc<Lane>>,
    round: Option<u32>,
    is_retry: bool,
    speculation: Option<CancellationToken>,
}

impl Plan {
    pub fn new(run: &Rc<Run>) -> Self {
        Self {
            run: run.clone(),
            graph: Graph::new(run.cancel.clone(), Error::interrupted().into()),
            lanes: Rc::default(),
            errors: Rc::default(),
            lane: None,
            round: None,
            is_retry: false,
            speculation: None,
        }
    }

    /// The lane of one task, which starts with [`Plan::open`] and ends with [`Plan::end`].
    pub fn lane(&self, report: TaskReport, record: Record) -> Self {
        let lane = Rc::new(Lane::new(&self.run, report, record));
        self.lanes.borrow_mut().push(lane.clone());
        Self { lane: Some(lane), ..self.clone() }
    }

    /// The steps of a fix round, which `--redo` never reaches.
    pub fn round(&self, round: u32) -> Self {
        Self { round: Some(round), ..self.clone() }
    }

    /// Steps that are listed only if they have something to do.
    pub fn if_needed(&self) -> Self {
        self.round(self.round.unwrap_or(0))
    }

    /// Another try of steps that this run has had, which `--redo` does not reach either.
    pub fn retry(&self) -> Self {
        Self { is_retry: true, ..self.clone() }
    }

    /// Steps whose result may turn out not to be needed. `token` ends them, and their failure stops nothing.
    pub fn speculating(&self, token: &CancellationToken) -> Self {
        Self { speculation: Some(token.clone()), ..self.retry() }
    }

    pub fn step<S: Step>(
        &self,
        step: S,
        inputs: impl Inputs<Halt, Values = S::In>,
    ) -> Output<S::Out> {
        let label = Label { round: self.round, ..step.label() };
        let is_redo = self.run.options.redoes(label.kind) && self.round.is_none() && !self.is_retry;
        let task = self.lane.as_ref().map(|lane| &lane.id);
        let report = Rc::new(RefCell::new(NodeReport::new(label.clone(), task)));
        let is_idle = step.is_switched_off() || self.round.is_some();
        let inputs = Watched { inputs, report: report.clone(), is_idle };
        let look = Look {
            run: self.run.clone(),
            label,
            lane: self.lane.clone(),
            speculation: self.speculation.clone(),
        };
        let errors = self.errors.clone();
        self.graph.add(Node::Step(report.clone()), inputs, async move |input, priority| {
            let mut new = report.borrow().clone();
            let result = evaluate(&step, input, Act::new(look, is_redo), priority, &mut new).await;
            if let (Err(error), None) = (&result, &new.task) {
                errors.borrow_mut().push(error.clone());
            }
            let label = new.label.to_string();
            report.replace(new);
            result?.ok_or(Halt::Undecided(label))
        })
    }

    /// Makes one value of others.
    pub fn map<I: Inputs<Halt>, T: 'static>(
        &self,
        inputs: I,
        make: impl FnOnce(I::Values) -> Result<T, Halt> + 'static,
    ) -> Output<T> {
        self.graph.map(Node::Link, inputs, make)
    }

    /// A value that is known already.
    pub fn value<T: 'static>(&self, value: T) -> Output<T> {
        self.map((), |()| Ok(value))
    }

    /// Like [`Plan::map`], where the value has to wait for other tasks. It holds no slot meanwhile.
    pub fn wait<I: Inputs<Halt>, T: 'static>(
        &self,
        inputs: I,
        make: impl AsyncFnOnce(I::Values) -> Result<T> + 'static,
    ) -> Output<T> {
        self.graph.add(Node::Link, inputs, async |values, _| Ok(make(values).await?))
    }

    /// Lets only a few more tasks be under way than there are agents and checks to work on them, so
    /// that a large batch finishes tasks before it starts more. The task is under way from `inputs`
    /// until the output that `wire` returns beside its result.
    pub fn paced<I: Inputs<Halt, Values: Clone>, T, U: Clone + 'static>(
        &self,
        inputs: I,
        wire: impl FnOnce(Output<I::Values>) -> (T, Output<U>),
    ) -> T {
        let (run, slot) = (self.run.clone(), Rc::new(RefCell::new(None)));
        let held = slot.clone();
        let admitted = self.graph.add(Node::Link, inputs, async move |values, priority| {
            held.replace(Some(run.admit(priority).await));
            Ok(values)
        });
        let (wired, last) = wire(admitted);
        self.map(Outcome(last), move |_| {
            slot.take();
            Ok(())
        });
        wired
    }

    /// Lets a result decide which steps follow it.
    pub fn grow<I: Inputs<Halt>, T: Clone + 'static>(
        &self,
        inputs: I,
        wire: impl FnOnce(&Self, I::Values) -> Output<T> + 'static,
    ) -> Output<T> {
        let plan = self.clone();
        self.graph.grow(Node::Link, inputs, move |values| wire(&plan, values))
    }

    /// Joins the queue for agents as soon as `after` is done.
    pub fn reserve(&self, after: impl Inputs<Halt>) -> Output<Reservation> {
        let run = self.run.clone();
        self.graph.add(Node::Turn, after, async move |_, priority| Ok(run.reserve(priority)))
    }

    /// The `task` node, which takes the lane's task from other runs and reads its state.
    pub fn open(&self, manifest: Manifest, after: impl Inputs<Halt, Values = ()>) -> Output<()> {
        self.step(Open(manifest), after)
    }

    /// Says that the lane waits for something.
    pub fn waits_for(&self, what: &str) {
        self.run.say(Event::Waiting { row: self.own_lane().id.as_str(), what });
    }

    /// Shows, where a run is watched, what the lane stands in line for.
    pub fn queues_for(&self, what: &str) {
        self.run.say(Event::Queued { row: self.own_lane().id.as_str(), node: what });
    }

    /// Ends the lane as `last` ends. `again` is the command that would go on with its task.
    pub fn end<I: Inputs<Halt>>(
        &self,
        last: I,
        target: &'static str,
        again: String,
    ) -> Output<TaskReport> {
        let (run, lane) = (self.run.clone(), self.own_lane().clone());
        self.map(Outcome(last), move |result| {
            let error = if let Err(Halt::Failed(error)) = result { Some(error) } else { None };
            lane.end(&run, target, again, error);
            Ok(lane.report.borrow().clone())
        })
    }

    /// Ends the lane now, and not its task, which a later graph of the run takes further.
    pub fn hand_over(&self) -> TaskReport {
        self.own_lane().hand_over(&self.run);
        self.own_lane().report.borrow().clone()
    }

    /// The token that stops this lane's task, and no other.
    pub fn stopper(&self) -> CancellationToken {
        self.own_lane().cancel.clone()
    }

    fn own_lane(&self) -> &Rc<Lane> {
        self.lane.as_ref().expect("this part of the plan is a task's lane")
    }

    /// Refuses a `--redo` that could not reach any node.
    pub fn check_redo(&self) -> Result<()> {
        let nodes = self.graph.nodes();
        for &kind in &self.run.options.redo {
            let is_it =
                |(node, _): &(Node, _)| matches!(node, Node::Step(it) if it.borrow().kind == kind);
            if !nodes.iter().any(is_it) {
                return Err(Error::usage(format!("this run has no `{kind}` node to redo")));
            }
        }
        Ok(())
    }

    pub async fn execute(&self) -> Summary {
        self.graph.run().await;
        let tasks: Vec<_> =
            self.lanes.borrow().iter().map(|it| it.report.borrow().clone()).collect();
        let mut summary = Summary::new(tasks, listing::steps(self.graph.nodes()));
        summary.duration_ms = self.run.started.elapsed().as_millis() as u64;
        // Where there are tasks, each reports the error that stopped it.
        if summary.tasks.is_empty() {
            summary.errors = self.errors.take();
            summary.errors.retain(|error| error.kind != Kind::Interrupted);
            if self.run.is_interrupted() {
                summary.errors.push(Error::interrupted());
            }
        }
        summary
    }

    /// Runs the graph for the sake of one value.
    pub async fn produce<T: Clone>(&self, wanted: Output<T>) -> Result<T> {
        self.graph.run().await;
        wanted.result().map_err(|halt| match halt {
            Halt::Failed(error) => error,
            other => unreachable!("a graph that is asked for a value ended with {other:?}"),
        })
    }
}

/// A step's inputs, which report the step as planned if a dry run cannot know them.
struct Watched<I> {
    inputs: I,
    report: Rc<RefCell<NodeReport>>,
    is_idle: bool,
}

impl<I: Inputs<Halt>> Inputs<Halt> for Watched<I> {
    type Values = I::Values;

    fn ids(&self) -> Vec<NodeId> {
        self.inputs.ids()
    }

    fn values(self) -> Result<I::Values, Halt> {
        let values = self.inputs.values();
        if let Err(Halt::Undecided(label)) = &values {
            let mut report = self.report.borrow_mut();
            report.reason = Some(format!("it follows `{label}`"));
            report.status = if self.is_idle { NodeStatus::Skipped } else { NodeStatus::Planned };
        }
        values
    }
}

struct Open(Manifest);

impl Step for Open {
    type In = ();
    type Out = ();
    type Work = ();

    fn label(&self) -> Label {
        NodeKind::Task.into()
    }

    async fn inspect(&self, look: &Look, (): &()) -> Result<Need<Self>> {
        let opened = look.lane().open(&look.run).await;
        Ok(opened.map_or_else(Done::error, Done::ran).keyed(self.0.clone()).into())
    }
}
