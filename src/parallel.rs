//! Spreads the work on a large report over the cores.

use std::sync::Mutex;

/// Beyond a few threads, the one that takes the results is the limit.
const MOST_THREADS: usize = 4;

fn threads() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS)
}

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
    let threads = threads();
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

/// Maps every item. Each thread, and this one too, takes the next `size` items when it is free.
pub fn map<'a, T: Sync, U: Send>(items: &'a [T], size: usize, map: impl Fn(&'a T) -> U + Sync) -> Vec<U> {
    if items.len() <= size {
        return items.iter().map(map).collect();
    }
    let mut results: Vec<_> = items.iter().map(|_| None).collect();
    let runs = Mutex::new(items.chunks(size).zip(results.chunks_mut(size)));
    let work = || {
        for (run, slots) in std::iter::from_fn(|| runs.lock().ok()?.next()) {
            slots.iter_mut().zip(run).for_each(|(slot, item)| *slot = Some(map(item)));
        }
    };
    std::thread::scope(|scope| {
        (1..threads()).for_each(|_| drop(scope.spawn(work)));
        work();
    });
    results.into_iter().map(|result| result.expect("every run was taken")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_keep_their_order_and_an_error_ends_the_work() {
        let numbers: Vec<_> = (0..1000).collect();
        for size in [1, 7, 1000] {
            assert_eq!(map(&numbers, size, |number| *number), numbers);
            let mut taken = Vec::new();
            let take = |run| {
                taken.extend_from_slice(run);
                Ok::<_, ()>(())
            };
            assert_eq!((in_runs(&numbers, size, |run| run, take), &taken), (Ok(()), &numbers));
        }
        assert_eq!(in_runs(&numbers, 3, |run| run[0], |first| if first < 9 { Ok(()) } else { Err(first) }), Err(9));
    }
}
