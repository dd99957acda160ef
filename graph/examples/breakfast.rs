//! Cooks breakfast on a stove with two burners: `cargo run -p wade-graph --example breakfast`.

use std::num::NonZeroUsize;
use std::time::{Duration, Instant};

use wade_graph::{Dag, Event, Pool, Scheduler};

struct Dish {
    name: &'static str,
    on_stove: Duration,
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let dish = |name, millis| Dish { name, on_stove: Duration::from_millis(millis) };
    let mut dag = Dag::new();
    let eggs = dag.add(dish("eggs", 200), []);
    let beans = dag.add(dish("beans", 100), []);
    let water = dag.add(dish("water", 200), []);
    let coffee = dag.add(dish("coffee", 100), [water]);
    dag.add(dish("breakfast", 0), [eggs, beans, coffee]);

    let stove = Pool::new(NonZeroUsize::new(2).expect("two is not zero"));
    let start = Instant::now();
    Scheduler::new(&dag)
        .run_observed(
            |job| {
                // The water heads the longest chain, so it gets a burner before the beans.
                let ticket = stove.ticket(job.priority);
                async move {
                    let _burner = ticket.slot().await;
                    tokio::time::sleep(job.node.on_stove).await;
                    Ok::<(), ()>(())
                }
            },
            |event| {
                if let Event::Settled(id, _) = event {
                    println!("{:>4} ms  {}", start.elapsed().as_millis(), dag[id].name);
                }
            },
        )
        .await;
}
