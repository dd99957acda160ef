//! One graph of a `ship` run, which tells of each task as soon as it is through with it.

use std::rc::Rc;

use tokio::sync::mpsc::UnboundedSender;
use wade_graph::CancellationToken;

use super::tend;
use crate::engine::{Run, Summary, TaskReport};
use crate::error::Result;
use crate::services::Services;
use crate::steps::review::Review;
use crate::steps::values::Located;
use crate::targets::merge;
use crate::targets::prepare::{self, Prepared, Request};
use crate::targets::selection::Selection;
use crate::targets::startup::{self, Target};
use crate::tasks::{Task, TaskId};

pub enum News {
    /// A pass has taken up this task, and the token stops it.
    Began(Located, CancellationToken),
    /// Only landing it is left, or tidying up after that.
    Ready(Box<TaskReport>),
    Ended(Box<TaskReport>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Tend,
    Land,
}

/// What all the passes of a run have in common.
pub struct Passes<'a> {
    pub run: &'a Rc<Run>,
    pub services: Rc<Services>,
    pub selection: &'a Selection,
    pub news: UnboundedSender<News>,
}

impl Passes<'_> {
    /// Tends what the command line selects.
    pub async fn first(&self) -> Result<Summary> {
        let (run, mut agents) = (self.run, Vec::new());
        let check =
            |tasks: &[Task]| startup::usable_agents(run, Target::Ship, tasks).map(|it| agents = it);
        let prepared = prepare::prepare(run, &self.request(None), check).await?;
        self.wire(&prepared, Purpose::Tend);
        let headline = startup::headline(run, Target::Ship, &agents, prepared.lanes.len());
        let warnings = startup::warnings(run, self.selection, &prepared, &agents);
        prepared.execute(headline, warnings).await
    }

    pub async fn next(&self, purpose: Purpose, ids: &[TaskId]) -> Result<Summary> {
        let check =
            |tasks: &[Task]| startup::usable_agents(self.run, Target::Ship, tasks).map(drop);
        let prepared = prepare::prepare(self.run, &self.request(Some(ids)), check).await?;
        self.wire(&prepared, purpose);
        prepared.execute(String::new(), Vec::new()).await
    }

    fn request<'r>(&'r self, again: Option<&'r [TaskId]>) -> Request<'r> {
        let request = Request::new(Target::Ship.name(), self.selection);
        let (services, on_end) = (Some(self.services.clone()), Some(self.teller(News::Ended)));
        Request { follows_parents: true, services, again, on_end, ..request }
    }

    fn teller(&self, news: fn(Box<TaskReport>) -> News) -> Rc<dyn Fn(TaskReport)> {
        let sender = self.news.clone();
        Rc::new(move |report| drop(sender.send(news(report.into()))))
    }

    fn wire(&self, Prepared { lanes, order, .. }: &Prepared, purpose: Purpose) {
        for lane in lanes {
            self.news.send(News::Began(lane.located.clone(), lane.plan.stopper())).ok();
        }
        match purpose {
            Purpose::Tend => {
                let issue_label =
                    std::slice::from_ref(&self.run.project.config.project.issue_label);
                let labels = [&self.selection.label, issue_label].concat();
                tend::wire(lanes, order, &labels, &self.teller(News::Ready));
            }
            Purpose::Land => merge::wire(lanes, order, &Review::usual(self.run)),
        }
    }
}
