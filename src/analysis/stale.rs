//! `stale` on rows whose record was not read.
//!
//! A search by time finds old offsets, but those may be transaction markers, aborted records, a
//! compaction gap or records without a timestamp. So a group's longest run of old offsets is read,
//! and what that read shows decides how far the others are believed.

use super::{Criteria, Flag, Row};

/// A consumer of transactions often rests on the one marker that follows its last record.
const MARKER: i64 = 1;

/// Raises `stale` on the rows of one group.
pub fn raise(rows: &mut [Row], criteria: &Criteria) {
    let limit = criteria.stale_after.as_secs_f64();
    let refuted = rows.iter().filter(|row| row.is_age_settled() && !row.flags.has(Flag::Stale));
    let harmless = refuted.filter_map(|row| row.old_offsets(limit)).max().unwrap_or(0);
    for row in rows.iter_mut().filter(|row| !row.is_age_settled()) {
        // A transaction begins with a record, and never with a marker.
        let least = if row.flags.has(Flag::OpenTransaction) && row.committed() == row.log().map(|log| log.stable) {
            0
        } else {
            MARKER
        };
        row.flags.raise_if(Flag::Stale, row.old_offsets(limit).is_some_and(|offsets| offsets > harmless.max(least)));
    }
}

/// Whether a group has old offsets that were neither read nor believed.
pub fn is_in_doubt(rows: &[Row], criteria: &Criteria) -> bool {
    rows.chunk_by(|a, b| a.topic == b.topic).any(|topic| {
        let open = topic.iter().filter(|row| !row.is_age_settled() && !row.flags.has(Flag::Stale));
        let longest = open.filter_map(|row| row.old_offsets(criteria.stale_after.as_secs_f64())).max();
        // Where the topic is written in transactions, a record and its marker would be two offsets.
        longest.is_some_and(|offsets| offsets != MARKER || !topic.iter().any(|row| row.gap() == Some(MARKER)))
    })
}
