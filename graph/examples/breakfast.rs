//! Cooks breakfast on a stove with two burners: `cargo run -p wade-graph --example breakfast`.

use std::num::NonZeroUsize;
use std::time::{Duration, Instant};

use wade_graph::{CancellationToken, Graph, Output, Pool};

type Dish = Output<String, ()>;

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let graph = Graph::new(CancellationToken::new(), ());
    let stove = Pool::new(NonZeroUsize::new(2).expect("two is not zero"));
    let start = Instant::now();
    let cook = |name: &'static str, millis, from: Vec<Dish>| {
        let burner = stove.one();
        graph.add(name, from, async move |parts, priority| {
            let _burner = burner.ticket(priority).slot().await;
            tokio::time::sleep(Duration::from_millis(millis)).await;
            println!("{:>4} ms  {name} {parts:?}", start.elapsed().as_millis());
            Ok(name.to_owned())
        })
    };

    let eggs = cook("eggs", 200, vec![]);
    let beans = cook("beans", 100, vec![]);
    // The water heads the longest chain, so it gets a burner before the beans.
    let water = cook("water", 200, vec![]);
    let coffee = cook("coffee", 100, vec![water]);
    cook("breakfast", 0, vec![eggs, beans, coffee]);
    graph.run().await;
}
