//! Spreads the work on a large report over the cores.

/// Beyond a few threads, the one that takes the results is the limit.
const MOST_THREADS: usize = 4;

/// Maps runs of `size` items, and hands on the results in order. Only a few are held at a time,
/// and a single run starts no thread.
pub fn in_runs<'a, T: Sync, U: Send, E>(
    items: &'a [T],
    size: usize,
    map: impl Fn(&'a [T]) -> U + Sync,
    mut take: impl FnMut(U) -> Result<(), E>,
) -> Result<(), E> {
    let runs = || items.chunks(size.max(1));
    if runs().len() < 2 {
        return runs().map(map).try_for_each(take);
    }
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS);
    std::thread::scope(|scope| {
        let start = |first| {
            let (sender, results) = std::sync::mpsc::sync_channel(1);
            let (own, map) = (runs().skip(first).step_by(threads), &map);
            scope.spawn(move || own.map(map).try_for_each(|result| sender.send(result).ok()));
            results
        };
        let workers: Vec<_> = (0..threads).map(start).collect();
        workers.iter().cycle().map_while(|results| results.recv().ok()).try_for_each(&mut take)
    })
}

/// The same, where the results are all wanted.
pub fn collect<'a, T: Sync, U: Send>(items: &'a [T], size: usize, map: impl Fn(&'a [T]) -> U + Sync) -> Vec<U> {
    let mut results = Vec::new();
    let Ok(()) = in_runs(items, size, map, |result| {
        results.push(result);
        Ok::<_, std::convert::Infallible>(())
    });
    results
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_keep_their_order_and_an_error_ends_the_work() {
        let numbers: Vec<_> = (0..1000).collect();
        for size in [1, 7, 1000] {
            assert_eq!(collect(&numbers, size, <[i32]>::to_vec).concat(), numbers);
        }
        assert_eq!(in_runs(&numbers, 3, |run| run[0], |first| if first < 9 { Ok(()) } else { Err(first) }), Err(9));
    }
}
