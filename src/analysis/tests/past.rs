//! Verdicts and timelines from the pasts of real applications.

use super::recorded::{APPLICATIONS, application, each, pasts, timeline_builder};
use crate::analysis::diagnose::Severity;
use crate::analysis::timeline::{Began, EventKind, HistoryReport};
use crate::analysis::{Criteria, History, Report, Status};

fn history_of(past: &History) -> HistoryReport {
    let mut builder = timeline_builder();
    builder.add_latest(past);
    HistoryReport::new(past, Report::new(past, Criteria::default()), builder, false)
}

#[test]
fn the_past_gives_each_fault_its_cause_and_no_healthy_group_a_warning() {
    let reports = each(&pasts(), |past| Report::new(past, Criteria::default()));
    assert_eq!(reports.len(), APPLICATIONS.len());
    let is_wrong = |report: &&Report| {
        let (group, first) = (&report.groups[0], report.groups[0].findings.first());
        match &application(&group.name).truth.fault {
            Some(fault) => first.is_none_or(|it| it.code.name() != fault),
            None => first.is_some_and(|it| it.severity > Severity::Info) || group.totals.status == Status::Critical,
        }
    };
    assert_eq!(reports.iter().filter(is_wrong).map(|it| &*it.groups[0].name).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn timelines_show_each_culprit_stalled_and_nothing_in_a_group_that_never_paused() {
    // Each of these does leave records waiting for a while, or for good.
    let pausing = ["killed-once", "static-restart", "bursts", "librdkafka-bursts", "file-sink", "connect-file-sink"];
    let mut wrongs = Vec::new();
    let sources = [("past", each(&pasts(), history_of)), ("recording", each(&APPLICATIONS, |it| it.history()))];
    for (source, history) in sources.iter().flat_map(|(source, all)| all.iter().map(move |it| (source, it))) {
        let group = &history.report.groups[0];
        let (truth, events) = (&application(&group.name).truth, &history.timeline(group).unwrap().events);
        let of_partitions = || events.iter().filter_map(|it| Some((it.partition.as_ref()?.1, it.kind)));
        let is_right = match truth.culprit {
            // The commit that stands may be that of the poll before the culprit's.
            Some((culprit, at)) => matches!(
                of_partitions().rfind(|(partition, _)| *partition == culprit),
                Some((_, EventKind::Stalled { offset, .. })) if offset <= at
            ),
            None if truth.fault.is_some() || pausing.contains(&&*group.name) => {
                of_partitions().all(|(_, kind)| matches!(kind, EventKind::Stalled { .. } | EventKind::Resumed { .. }))
            }
            // The past of a replay reaches back to before its consumer started.
            None => of_partitions().all(|(_, kind)| {
                *source == "past"
                    && truth.shows.is_some()
                    && matches!(kind, EventKind::Stalled { began: Began::Earlier(_), .. } | EventKind::Resumed { .. })
            }),
        };
        wrongs.extend((!is_right).then(|| format!("{} ({source}): {:?}", group.name, Vec::from_iter(of_partitions()))));
    }
    assert!(wrongs.is_empty(), "{}", wrongs.join("\n"));
}
