//! Spreads the work on a large report over the cores.

use rayon::prelude::*;

/// The size of a run of groups.
pub const GROUPS_AT_ONCE: usize = 64;

/// Only so many results are held at a time, since a report can have half a million rows.
const RUNS_AT_ONCE: usize = 8;

/// Maps runs of `size` items, and gives the results in order. A single run starts no thread.
pub fn map_runs<'a, T: Sync, U: Send>(
    items: &'a [T],
    size: usize,
    map: impl Fn(&'a [T]) -> U + Sync,
) -> impl Iterator<Item = U> {
    let size = size.max(1);
    items.chunks(size * RUNS_AT_ONCE).flat_map(move |batch| match batch.len() > size {
        true => batch.par_chunks(size).map(&map).collect(),
        false => vec![map(batch)],
    })
}

/// Maps each item, and keeps all results in order. Light work starts no thread.
pub fn map_all<T: Send, U: Send>(items: Vec<T>, is_heavy: bool, map: impl Fn(T) -> U + Sync + Send) -> Vec<U> {
    if is_heavy { items.into_par_iter().map(map).collect() } else { items.into_iter().map(map).collect() }
}

/// Like `map_runs`, for results that are all kept anyway. No core then waits for another between batches.
pub fn map_all_runs<'a, T: Sync, U: Send>(
    items: &'a [T],
    size: usize,
    map: impl Fn(&'a [T]) -> U + Sync + Send,
) -> Vec<U> {
    map_all(items.chunks(size).collect(), items.len() > size, map)
}

#[cfg(test)]
mod tests {
    #[test]
    fn results_keep_their_order() {
        let numbers: Vec<_> = (0..1000).collect();
        for size in [0, 1, 7, 1000] {
            assert_eq!(Vec::from_iter(super::map_runs(&numbers, size, <[_]>::to_vec).flatten()), numbers);
        }
    }
}
