//! Seeded properties of the scheduler, on random graphs with random delays and failures.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::num::NonZeroUsize;

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use wade_graph::{CancellationToken, Cycle, Dag, Event, NodeId, OnFailure, Pool, Scheduler, State};

#[derive(Clone, Debug)]
struct Spec {
    value: u8,
    inputs: Vec<Index>,
    delay: u8,
    pool: usize,
    fails: bool,
}

fn specs() -> impl Strategy<Value = Vec<Spec>> {
    let inputs = prop::collection::vec(any::<Index>(), 0..4);
    let spec = (any::<u8>(), inputs, 0..5u8, 0..3usize, prop::bool::weighted(0.08))
        .prop_map(|(value, inputs, delay, pool, fails)| Spec { value, inputs, delay, pool, fails });
    prop::collection::vec(spec, 1..60)
}

fn dag_of(specs: &[Spec]) -> Dag<Spec> {
    let (mut dag, mut ids) = (Dag::new(), Vec::<NodeId>::new());
    for spec in specs {
        let inputs: Vec<_> =
            spec.inputs.iter().filter(|_| !ids.is_empty()).map(|at| *at.get(&ids)).collect();
        ids.push(dag.add(spec.clone(), inputs));
    }
    dag
}

fn block_on<T>(future: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(future)
}

async fn work(spec: &Spec, inputs: &[u64]) -> Result<u64, ()> {
    for _ in 0..spec.delay {
        tokio::task::yield_now().await;
    }
    let mix = |hash: u64, input: &u64| hash.wrapping_mul(0x0100_0000_01b3) ^ input;
    if spec.fails { Err(()) } else { Ok(inputs.iter().fold(spec.value.into(), mix)) }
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

    #[test]
    fn a_node_starts_exactly_when_all_its_inputs_are_done(specs in specs()) {
        let dag = dag_of(&specs);
        let (mut started, mut done, mut settled) = (vec![], vec![], vec![]);
        let states = block_on(Scheduler::new(&dag).run_observed(
            |job| async move { work(job.node, &job.inputs).await },
            |event| match event {
                Event::Started(id) => {
                    assert!(dag.inputs(id).iter().all(|input| done.contains(input)));
                    started.push(id);
                }
                Event::Settled(id, state) => {
                    settled.push(id);
                    done.extend(matches!(state, State::Done(_)).then_some(id));
                }
            },
        ));
        settled.sort();
        prop_assert_eq!(settled, dag.ids().collect::<Vec<_>>());
        for id in dag.ids() {
            let can_run = dag.inputs(id).iter().all(|input| done.contains(input));
            prop_assert_eq!(started.iter().filter(|&&other| other == id).count(), usize::from(can_run));
            if let State::Blocked(cause) = states[id.index()] {
                prop_assert_eq!(&states[cause.index()], &State::Failed(()));
            }
        }
    }

    #[test]
    fn no_pool_is_exceeded(specs in specs(), sizes in [1..4usize, 1..4usize, 1..4usize]) {
        let dag = dag_of(&specs);
        let (pools, busy) = (&sizes.map(pool), &[0; 3].map(Cell::new));
        block_on(Scheduler::new(&dag).run(|job| async move {
            let at = job.node.pool;
            // A place that is given up must not leak its slot, or the run would hang.
            drop(pools[at].ticket(job.priority));
            let _slot = pools[at].ticket(job.priority).slot().await;
            busy[at].set(busy[at].get() + 1);
            assert!(busy[at].get() <= sizes[at]);
            let result = work(job.node, &job.inputs).await;
            busy[at].set(busy[at].get() - 1);
            result
        }));
    }

    #[test]
    fn a_cached_run_agrees_with_a_fresh_one(mut specs in specs(), edited in any::<Index>()) {
        let memo = &RefCell::new(HashMap::new());
        let outputs = |specs: &[Spec], cached: bool| -> Vec<Option<u64>> {
            let dag = dag_of(specs);
            let states = block_on(Scheduler::new(&dag).run(|job| async move {
                let key = (job.node.value, job.node.fails, job.inputs.clone());
                if let Some(&output) = memo.borrow().get(&key).filter(|_| cached) {
                    return Ok(output);
                }
                let output = work(job.node, &job.inputs).await?;
                memo.borrow_mut().insert(key, output);
                Ok::<_, ()>(output)
            }));
            states.iter().map(|state| if let State::Done(n) = state { Some(*n) } else { None }).collect()
        };
        outputs(&specs, true);
        edited.get_mut(&mut specs).value ^= 1;
        prop_assert_eq!(outputs(&specs, true), outputs(&specs, false));
    }

    #[test]
    fn a_cancelled_run_starts_nothing_and_awaits_the_rest(specs in specs()) {
        let dag = dag_of(&specs);
        let (token, running) = (CancellationToken::new(), &Cell::new(0));
        let scheduler = Scheduler::new(&dag).cancelled_by(token.clone()).on_failure(OnFailure::Cancel);
        let states = block_on(scheduler.run(|job| {
            assert!(!token.is_cancelled());
            running.set(running.get() + 1);
            async move {
                let result = work(job.node, &job.inputs).await;
                running.set(running.get() - 1);
                result
            }
        }));
        prop_assert_eq!(running.get(), 0);
        prop_assert_eq!(token.is_cancelled(), states.contains(&State::Failed(())));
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

#[test]
fn the_longest_chain_gets_the_slot_first() {
    let mut dag = Dag::new();
    dag.add("lone", []);
    let head = dag.add("head", []);
    let middle = dag.add("middle", [head]);
    dag.add("tail", [middle]);
    let (pool, order) = (pool(1), &RefCell::new(vec![]));
    block_on(Scheduler::new(&dag).run(|job| {
        let ticket = pool.ticket(job.priority);
        async move {
            let _slot = ticket.slot().await;
            order.borrow_mut().push(*job.node);
            Ok::<(), ()>(())
        }
    }));
    assert_eq!(order.borrow()[0], "head");
}
