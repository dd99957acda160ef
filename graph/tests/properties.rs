//! Seeded properties of random graphs, with random delays, failures, claims and growth.

use std::cell::{Cell, RefCell};
use std::num::NonZeroUsize;
use std::rc::Rc;

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use wade_graph::{CancellationToken, Cycle, Graph, Outcome, Output, Pool, take};

#[derive(Clone, Debug, PartialEq)]
enum Stop {
    Failed(usize),
    Cancelled,
}

type Number = Output<u64, Stop>;

#[derive(Clone, Debug)]
struct Spec {
    value: u8,
    inputs: Vec<Index>,
    delay: u8,
    /// The pools that it claims, in any order, and whether whole.
    claims: Vec<(usize, bool)>,
    fails: bool,
    /// Whether it is added only once its inputs are done.
    is_grown: bool,
}

fn specs() -> impl Strategy<Value = Vec<Spec>> {
    let inputs = prop::collection::vec(any::<Index>(), 0..4);
    let pools = prop::sample::subsequence(vec![0, 1, 2], 0..=3).prop_shuffle();
    let claims = (pools, any::<[bool; 3]>())
        .prop_map(|(pools, whole)| pools.into_iter().zip(whole).collect::<Vec<_>>());
    let spec = (any::<u8>(), inputs, 0..5u8, claims, prop::bool::weighted(0.08), any::<bool>())
        .prop_map(|(value, inputs, delay, claims, fails, is_grown)| Spec {
            value,
            inputs,
            delay,
            claims,
            fails,
            is_grown,
        });
    prop::collection::vec(spec, 1..60)
}

impl Spec {
    fn inputs<T: Clone>(&self, earlier: &[T]) -> Vec<T> {
        if earlier.is_empty() {
            return Vec::new();
        }
        self.inputs.iter().map(|at| at.get(earlier).clone()).collect()
    }

    fn result(&self, at: usize, inputs: &[u64]) -> Result<u64, Stop> {
        if self.fails {
            return Err(Stop::Failed(at));
        }
        let mix = |hash: u64, input: &u64| hash.wrapping_mul(0x0100_0000_01b3) ^ input;
        Ok(inputs.iter().fold(self.value.into(), mix))
    }
}

const SIZES: [usize; 3] = [1, 2, 3];

/// What the nodes of one run share, and what they saw.
struct Stage {
    graph: Graph<(), Stop>,
    cancel: CancellationToken,
    cancels_on_failure: bool,
    pools: [Pool; 3],
    busy: [Cell<usize>; 3],
    started: RefCell<Vec<usize>>,
}

impl Stage {
    fn new(cancels_on_failure: bool) -> Rc<Self> {
        let cancel = CancellationToken::new();
        Rc::new(Self {
            graph: Graph::new(cancel.clone(), Stop::Cancelled),
            cancel,
            cancels_on_failure,
            pools: SIZES.map(pool),
            busy: Default::default(),
            started: RefCell::default(),
        })
    }

    fn add(self: Rc<Self>, at: usize, spec: Spec, inputs: Vec<Number>) -> Number {
        self.graph.clone().add((), inputs, async move |values, priority| {
            assert!(!self.cancel.is_cancelled());
            self.started.borrow_mut().push(at);
            let (mut claims, mut amounts) = (Vec::new(), Vec::new());
            for &(pool, is_whole) in &spec.claims {
                claims.push(if is_whole { self.pools[pool].all() } else { self.pools[pool].one() });
                amounts.push((pool, if is_whole { SIZES[pool] } else { 1 }));
            }
            // A place that is given up must not leak its slot, or the run would hang.
            claims.iter().for_each(|claim| drop(claim.ticket(priority)));
            let _slots = take(claims, priority).await;
            for &(pool, amount) in &amounts {
                self.busy[pool].update(|busy| busy + amount);
                assert!(self.busy[pool].get() <= SIZES[pool]);
            }
            for _ in 0..spec.delay {
                tokio::task::yield_now().await;
            }
            for (pool, amount) in amounts {
                self.busy[pool].update(|busy| busy - amount);
            }
            if spec.fails && self.cancels_on_failure {
                self.cancel.cancel();
            }
            spec.result(at, &values)
        })
    }

    fn run(self: &Rc<Self>, specs: &[Spec]) -> Vec<Result<u64, Stop>> {
        let mut outputs = Vec::new();
        for (at, spec) in specs.iter().cloned().enumerate() {
            let (stage, inputs) = (self.clone(), spec.inputs(&outputs));
            outputs.push(if spec.is_grown {
                self.graph.grow((), inputs.clone(), move |_| stage.add(at, spec, inputs))
            } else {
                stage.add(at, spec, inputs)
            });
        }
        block_on(self.graph.run());
        outputs.iter().map(Output::result).collect()
    }
}

fn block_on<T>(future: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(future)
}

fn pool(size: usize) -> Pool {
    Pool::new(NonZeroUsize::new(size).unwrap())
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(42),
        failure_persistence: None,
        ..ProptestConfig::with_cases(128)
    })]

    /// The run ends, so no mix of claims deadlocks, and its nodes assert that no pool is exceeded.
    #[test]
    fn a_run_gives_what_one_node_after_another_would(specs in specs()) {
        let (mut expected, mut runnable) = (Vec::new(), Vec::new());
        for (at, spec) in specs.iter().enumerate() {
            let inputs: Result<Vec<u64>, Stop> = spec.inputs(&expected).into_iter().collect();
            if inputs.is_ok() {
                runnable.push(at);
            }
            expected.push(inputs.and_then(|inputs| spec.result(at, &inputs)));
        }
        let stage = Stage::new(false);
        prop_assert_eq!(stage.run(&specs), expected);
        let mut started = stage.started.take();
        started.sort();
        prop_assert_eq!(started, runnable);
    }

    #[test]
    fn a_cancelled_run_starts_nothing_and_awaits_the_rest(specs in specs()) {
        let stage = Stage::new(true);
        let results = stage.run(&specs);
        prop_assert!(stage.busy.iter().all(|busy| busy.get() == 0));
        for (at, result) in results.iter().enumerate() {
            prop_assert!(result.is_err() || stage.started.borrow().contains(&at));
        }
        prop_assert_eq!(stage.cancel.is_cancelled(), results.iter().any(Result::is_err));
    }

    #[test]
    fn order_gives_a_valid_order_or_a_real_cycle(
        needs in prop::collection::vec(prop::collection::vec(0..12usize, 0..2), 12)
    ) {
        match wade_graph::order(&needs) {
            Ok(sorted) => {
                prop_assert_eq!(sorted.len(), needs.len());
                for (at, &item) in sorted.iter().enumerate() {
                    prop_assert!(needs[item].iter().all(|need| sorted[..at].contains(need)));
                }
            }
            Err(Cycle(path)) => {
                for (at, &item) in path.iter().enumerate() {
                    prop_assert!(needs[item].contains(&path[(at + 1) % path.len()]));
                }
            }
        }
    }
}

fn graph() -> Graph<&'static str, Stop> {
    Graph::new(CancellationToken::new(), Stop::Cancelled)
}

#[test]
fn the_longest_chain_gets_the_slot_first() {
    let (graph, pool, order) = (graph(), pool(1), Rc::new(RefCell::new(vec![])));
    let add = |name, inputs: Vec<Number>| {
        let (claim, order) = (pool.one(), order.clone());
        graph.add(name, inputs, async move |_, priority| {
            let _slot = claim.ticket(priority).slot().await;
            order.borrow_mut().push(name);
            Ok(0)
        })
    };
    add("lone", vec![]);
    add("tail", vec![add("middle", vec![add("head", vec![])])]);
    block_on(graph.run());
    assert_eq!(order.borrow()[0], "head");
}

#[test]
fn a_failure_can_grow_another_try() {
    fn attempt(graph: Graph<&'static str, Stop>, number: usize) -> Number {
        let work = async move |(), _| if number < 2 { Err(Stop::Failed(number)) } else { Ok(7) };
        let tried = graph.add("try", (), work);
        graph.clone().grow("again", Outcome(tried.clone()), move |result| {
            if result.is_ok() { tried } else { attempt(graph, number + 1) }
        })
    }
    let graph = graph();
    let doubled = graph.add("double", attempt(graph.clone(), 0), async |number, _| Ok(number * 2));
    block_on(graph.run());
    assert_eq!(doubled.result(), Ok(14));
    assert_eq!(graph.nodes().iter().filter(|(label, _)| *label == "try").count(), 3);
}

#[test]
fn a_node_that_is_still_at_work_can_add_another() {
    let graph = graph();
    let inner = graph.clone();
    let watch = graph.add("watch", (), async move |(), _| {
        let (sender, receiver) = tokio::sync::oneshot::channel();
        inner.add("found", (), async |(), _| Ok(sender.send(5).is_ok()));
        Ok(receiver.await.unwrap())
    });
    block_on(graph.run());
    assert_eq!(watch.result(), Ok(5));
}

#[test]
fn a_value_is_freed_once_its_dependents_have_ended() {
    let (graph, value) = (graph(), Rc::new(()));
    let watched = Rc::downgrade(&value);
    let used =
        graph.add("use", graph.add("make", (), async |(), _| Ok(value)), async |_, _| Ok(()));
    let holders = graph.add("count", used, async move |(), _| Ok(watched.strong_count()));
    block_on(graph.run());
    assert_eq!(holders.result(), Ok(0));
}
