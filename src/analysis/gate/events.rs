//! `--fail-on rewound` and `skipped` over a span of the past. These flags pass within seconds, so the whole span is
//! searched for them.

use super::flags::MAY_HAVE_SKIPPED;
use super::{Conditions, FailOn, Value, Violation};
use crate::analysis::{Flag, Observations, Report, backlogs, coverage, progress, reading, time};
use crate::snapshot::{Fault, FaultKind, Problem};

impl Conditions {
    /// Adds violations to a report on which `judge` has run.
    pub fn judge_events(&self, report: &mut Report, observed: &Observations) {
        let is_wanted = |flag| self.fail_on.contains(&FailOn::Flag(flag));
        let Some(since) = observed.asked_since.map(time::of) else { return };
        if !is_wanted(Flag::Rewound) && !is_wanted(Flag::Skipped) {
            return;
        }
        let violations = report.violations.get_or_insert_default();
        for group in &observed.latest().groups {
            let Some(activity) = observed.activity.groups.get(&group.name) else { continue };
            let Ok(index) = report.groups.binary_search_by(|it| it.name.cmp(&group.name)) else { continue };
            if self.counting.excuses_all_of(&report.groups[index]) {
                continue;
            }
            if activity.since > since + 1.0 {
                let why = format!(
                    "--fail-on cannot be judged: the past is known only from {:.0}. Use a shorter --since.",
                    time::timestamp(activity.since)
                );
                let known = coverage::problems(observed).into_iter().find(|it| it.group.as_ref() == Some(&group.name));
                report
                    .problems
                    .push(known.unwrap_or(Problem::of_group(&group.name, Fault::new(FaultKind::Unmeasured, why))));
            }
            let rows = reading::of_group(observed, group, &report.groups[index].criteria);
            for (row, partition) in rows.iter().zip(&backlogs::partitions(observed, group, &rows)) {
                let Some(log) = row.log().filter(|_| !observed.latest().other_topics.contains(&row.topic)) else {
                    continue;
                };
                let steps = progress::steps(observed, activity, partition, log, row.is_share());
                if is_wanted(Flag::Skipped) && steps.may_have_skipped(since) {
                    let fault =
                        Fault::new(FaultKind::Unmeasured, format!("--fail-on cannot be judged: {MAY_HAVE_SKIPPED}"));
                    let problem = Problem::of_row(&group.name, row.topic.clone(), row.partition, fault);
                    report.problems.extend((!report.problems.contains(&problem)).then_some(problem));
                }
                let flags = steps
                    .leaps(since)
                    .into_iter()
                    .map(|leap| if leap.skip.is_some() { Flag::Skipped } else { Flag::Rewound });
                for flag in flags.filter(|flag| is_wanted(*flag)) {
                    let (group, partition, value) =
                        (group.name.clone(), Some(row.partition_id()), Value::Word(flag.name()));
                    if !violations.iter().any(|it| (&it.group, &it.partition, it.value) == (&group, &partition, value))
                    {
                        let remark = Some("laglens history shows when");
                        violations.push(Violation {
                            condition: "fail-on",
                            group,
                            partition,
                            value,
                            limit: None,
                            remark,
                        });
                    }
                }
            }
        }
    }
}
