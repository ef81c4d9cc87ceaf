//! A commit is below the log start.

use super::evidence::{self, each, places};
use super::{Case, Code, Finding, Reset, Severity};
use crate::analysis::Row;
use crate::words::count;

pub(super) fn find(case: &Case) -> Vec<Finding> {
    let rows = case.rows(|row| row.has_lost_records());
    let Some(worst) = rows.first() else { return Vec::new() };
    let lost = |row: &Row| Some(row.log()?.start - row.committed()?);
    let total = rows.iter().filter_map(|row| lost(row)).fold(0, i64::saturating_add);
    let summary =
        format!("Up to {} on {} left the log before the group read them.", count(total, "record"), places(&rows));
    let finding = Finding::new(Code::DataExpired, Severity::Critical, &rows, summary)
        .seen(each(&rows, |row| Some(format!("commit {}, log start {}: {} lost.", row.committed()?, row.log()?.start, count(lost(row)?, "offset")))))
        .seen([evidence::retention_of(case, worst)])
        .because("The group fell further behind than retention allows, or the records were deleted on request. With auto.offset.reset=latest its consumers will skip what is left too.")
        .say("Restore the lost records from their source, if they matter.")
        .plan("To go on from the oldest record that is left", &rows, Reset::ExpiredToEarliest);
    vec![finding]
}
