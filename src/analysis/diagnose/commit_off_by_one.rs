//! Every partition rests at lag 1 on a plain record.

use super::{Case, Code, Finding, severity};
use crate::analysis::{Flag, Row, progress};
use crate::words::count;

/// With more records than this behind a resting commit, the group is stuck, and not just off by one.
const FEW: i64 = 3;

pub(super) fn find(case: &Case) -> Vec<Finding> {
    if !case.group.totals.flags.contains(Flag::Frozen) || !case.group.rows.iter().any(|row| row.lag() == Some(1)) {
        return Vec::new();
    }
    let stops_one_short = |row: &&Row| {
        let lags = || row.motion().map(|motion| progress::curve(case.observed, &case.group.name, row, motion.seconds));
        row.record().is_some_and(|record| Some(record.offset) == row.committed())
            && lags().is_some_and(|lags| lags.iter().any(|lag| *lag <= 1))
            && (row.moves() > 0 || row.lag().is_none_or(|lag| lag <= FEW))
    };
    // An empty partition says nothing either way, and one alone may just be stuck.
    let rows = case.rows(|row| row.log().is_none_or(|log| log.start < log.high_watermark));
    // Half of the partitions must rest at lag 1. The others may have a new record that is not committed yet.
    let resting = rows.iter().filter(|row| row.lag() == Some(1) && row.is_frozen_beyond_habit()).count();
    if rows.len() < 2 || !rows.iter().all(stops_one_short) || resting * 2 < rows.len() {
        return Vec::new();
    }
    let summary =
        format!("All {} come to rest at a lag of exactly 1, and none reaches 0.", count(rows.len(), "partition"));
    let finding = Finding::new(Code::CommitOffByOne, severity(&rows), &rows, summary)
        .seen(["On each, the commit points at a plain record, and no transaction marker.".to_owned()])
        .because("The application probably commits the offset of the last record it handled, instead of the next one. It then handles that record again after every restart.")
        .say("In the application, commit the record's offset plus 1. If it does so already, then one record waits on each partition and the consumers have stopped.");
    vec![finding]
}
