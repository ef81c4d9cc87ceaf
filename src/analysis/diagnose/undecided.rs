//! Too little was seen to tell a healthy consumer from a failing one.

use super::evidence::{self, places};
use super::{Case, Code, Finding, Severity, never_commits};
use crate::analysis::{Progress, Row};
use crate::words::duration;

/// It takes this many commits to see a trend.
const COMMITS: usize = 3;

pub(super) fn find(case: &Case) -> Vec<Finding> {
    if case.found.iter().any(|finding| finding.severity > Severity::Info) {
        return Vec::new();
    }
    let window = duration(case.window());
    let mut rows = case.rows(|row| row.progress() == Progress::Undecided);
    rows.extend(never_commits::uncommitted(case));
    let (summary, cause) = if rows.is_empty() {
        let few = case.group.progress.members.iter().filter(|pace| (1..COMMITS).contains(&pace.commits));
        let is_open = |row: &&Row| row.backlog() > Some(0) && row.trend().is_none() && !row.keeps_up();
        rows.extend(few.flat_map(|pace| case.rows_of(pace)).filter(is_open));
        rows.retain(|row| {
            row.committed().is_some()
                && (row.progress() != Progress::InRhythm || case.group.progress.commit_interval.is_none())
        });
        (
            format!("Too few commits came in {window} to tell whether lag on {} rises or falls.", places(&rows)),
            "Lag is compared just after commits, and it takes three of them.",
        )
    } else {
        let cause = match case.group.member_count() {
            Some(0) => {
                "It has no members. A job between its runs looks like this, and so does a consumer that has stopped, or that commits without membership, as Flink's do."
            }
            _ => {
                "A consumer that commits seldom, is in a long poll or buffers records looks like this, and so does one that has halted, or whose poll will outlast max.poll.interval.ms."
            }
        };
        (format!("No commit came on {} in {window}, which is too short to tell why.", places(&rows)), cause)
    };
    if rows.is_empty() {
        return Vec::new();
    }
    let finding = Finding::new(Code::Undecided, Severity::Info, &rows, summary);
    vec![finding.seen([evidence::waited(&rows)]).seen(evidence::rhythm(case)).because(cause).look_longer(case)]
}
