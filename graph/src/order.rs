//! Sorting items whose dependencies come from outside and may hold a cycle.

/// Items that depend on each other: each needs the next, and the last needs the first.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("these items depend on each other: {0:?}")]
pub struct Cycle(pub Vec<usize>);

#[derive(Clone, Copy)]
enum Mark {
    Unseen,
    OnPath,
    Placed,
}

/// Sorts the items `0..needs.len()` so that each follows those that it needs.
///
/// An item moves forward only as far as something needs it, so the given order is otherwise kept.
///
/// ```
/// assert_eq!(wade_graph::order(&[vec![2], vec![], vec![]]), Ok(vec![2, 0, 1]));
/// assert_eq!(wade_graph::order(&[vec![1], vec![0]]), Err(wade_graph::Cycle(vec![0, 1])));
/// ```
pub fn order(needs: &[Vec<usize>]) -> Result<Vec<usize>, Cycle> {
    // petgraph's `toposort` neither keeps the given order nor returns the path of a cycle.
    let mut marks = vec![Mark::Unseen; needs.len()];
    let mut sorted = Vec::with_capacity(needs.len());
    for root in 0..needs.len() {
        if matches!(marks[root], Mark::Placed) {
            continue;
        }
        marks[root] = Mark::OnPath;
        let mut path = vec![(root, needs[root].iter())];
        while let Some((item, remaining)) = path.last_mut() {
            let Some(&next) = remaining.next() else {
                marks[*item] = Mark::Placed;
                sorted.push(*item);
                path.pop();
                continue;
            };
            match marks[next] {
                Mark::Placed => {}
                Mark::Unseen => {
                    marks[next] = Mark::OnPath;
                    path.push((next, needs[next].iter()));
                }
                Mark::OnPath => {
                    let items = path.iter().map(|(item, _)| *item);
                    return Err(Cycle(items.skip_while(|&item| item != next).collect()));
                }
            }
        }
    }
    Ok(sorted)
}
