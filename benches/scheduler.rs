//! What the scheduler costs for each node, on graphs of growing size: `cargo bench --bench scheduler`.

use std::num::NonZeroUsize;
use std::time::{Duration, Instant};

use wade_graph::{CancellationToken, Graph, Output, Pool};

/// Which earlier nodes the node at a position needs.
type Shape = fn(usize) -> Vec<usize>;

const SHAPES: [(&str, Shape); 3] = [
    ("one chain", |at| at.checked_sub(1).into_iter().collect()),
    ("no edges", |_| Vec::new()),
    ("three random inputs", |at| (0..at.min(3)).map(|_| fastrand::usize(..at)).collect()),
];

/// Builds and runs a graph whose every node takes a slot of a pool and yields once.
async fn run(nodes: usize, shape: Shape) -> Duration {
    let inputs: Vec<_> = (0..nodes).map(shape).collect();
    let started = Instant::now();
    let graph = Graph::new(CancellationToken::new(), ());
    let pool = Pool::new(NonZeroUsize::new(8).expect("eight is not zero"));
    let mut outputs: Vec<Output<(), ()>> = Vec::new();
    for inputs in inputs {
        let inputs: Vec<_> = inputs.into_iter().map(|at| outputs[at].clone()).collect();
        let claim = pool.one();
        outputs.push(graph.add((), inputs, async move |_, priority| {
            let _slot = claim.ticket(priority).slot().await;
            tokio::task::yield_now().await;
            Ok(())
        }));
    }
    graph.run().await;
    started.elapsed()
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    fastrand::seed(1);
    println!("µs per node, best of 5 {:>9} {:>9} {:>9}", "10,000", "100,000", "1,000,000");
    for (name, shape) in SHAPES {
        print!("{name:<22}");
        for nodes in [10_000, 100_000, 1_000_000] {
            let mut best = Duration::MAX;
            for _ in 0..5 {
                best = best.min(run(nodes, shape).await);
            }
            print!(" {:>9.2}", best.as_secs_f64() * 1e6 / nodes as f64);
        }
        println!();
    }
}
