//! A graph as people see it: its steps in order, without the nodes that only pass values on.

use std::cell::RefCell;
use std::rc::Rc;

use indexmap::{IndexMap, IndexSet};
use wade_graph::NodeId;

use super::report::{NodeReport, NodeStatus};

#[derive(Clone)]
pub enum Node {
    Step(Rc<RefCell<NodeReport>>),
    /// Passes values on, so what follows it needs what it needs.
    Link,
    /// Only keeps tasks in turn.
    Turn,
}

/// The reports of the steps, each after those that it needs. Rounds that were not needed are left out.
pub fn steps(nodes: Vec<(Node, Vec<NodeId>)>) -> Vec<NodeReport> {
    let inputs: Vec<Vec<usize>> =
        nodes.iter().map(|(_, inputs)| inputs.iter().map(|id| id.index()).collect()).collect();
    let mut listed: IndexMap<String, NodeReport> = IndexMap::new();
    // For each node, the listed ones that it stands for.
    let mut nearest: Vec<Vec<String>> = vec![Vec::new(); nodes.len()];
    for at in wade_graph::order(&inputs).expect("a graph has no cycle") {
        let needs: IndexSet<_> =
            inputs[at].iter().flat_map(|&input| nearest[input].clone()).collect();
        let mut report = match &nodes[at].0 {
            Node::Step(report) => report.borrow().clone(),
            Node::Link => {
                nearest[at] = direct(needs, &listed);
                continue;
            }
            Node::Turn => continue,
        };
        report.needs = direct(needs, &listed);
        if report.label.round.is_some() && report.status == NodeStatus::Skipped {
            nearest[at] = report.needs;
            continue;
        }
        nearest[at] = vec![report.id.clone()];
        // Another try of the same step takes its place, unless it only reused the first's work.
        match listed.get_mut(&report.id) {
            Some(first)
                if first.status == NodeStatus::Ran && report.status == NodeStatus::Cached => {}
            Some(first) => *first = NodeReport { needs: first.needs.clone(), ..report },
            None => drop(listed.insert(report.id.clone(), report)),
        }
    }
    listed.into_values().collect()
}

/// `needs`, less those that another of the same task follows anyway.
fn direct(mut needs: IndexSet<String>, listed: &IndexMap<String, NodeReport>) -> Vec<String> {
    if needs.len() > 1 {
        let mut earlier = IndexSet::new();
        let mut pending: Vec<_> = needs.iter().map(|id| &listed[id]).collect();
        while let Some(node) = pending.pop() {
            let own = node.needs.iter().map(|id| &listed[id]).filter(|need| need.task == node.task);
            pending.extend(own.filter(|need| earlier.insert(&need.id)));
        }
        needs.retain(|id| !earlier.contains(id));
    }
    needs.into_iter().collect()
}
