//! A topic that had steady traffic has had none for far longer than its usual gaps.

use super::{Case, Code, Finding, Severity};
use crate::analysis::input::Input;
use crate::analysis::time;
use crate::words::{duration, rate};

pub(super) fn find(case: &Case) -> Vec<Finding> {
    let inputs = case.group.inputs.iter().take_while(|_| case.criteria.diagnoses(&case.group.name));
    inputs.filter_map(|input| of_topic(case, input)).collect()
}

fn of_topic(case: &Case, input: &Input) -> Option<Finding> {
    let (traffic, topic, silence) = (input.stopped_traffic()?, &input.topic, duration(input.silence.at_least?));
    let rows = case.rows(|row| row.topic == *topic && !row.is_changelog());
    rows.first()?;
    let (summary, doubt) = match input.silent_since(case.observed.now()) {
        Some(since) => {
            (format!("Nothing has been written to {topic} since {:.0}, {silence} ago.", time::timestamp(since)), None)
        }
        None => {
            let newest = time::timestamp(input.last_write?);
            let doubt =
                format!("Its newest timestamp is {newest:.0}, but the commits show that records may have come later.");
            (format!("Nothing has been written to {topic} for at least {silence}."), Some(doubt))
        }
    };
    let finding = Finding::new(Code::InputSilent, Severity::Info, &rows, summary)
        .seen([format!("In the {} before that, {} offsets a second were written.", duration(traffic.seconds), rate(traffic.rate()?))])
        .seen(doubt)
        .because("Its producer has stopped, or a stage before that one. Some topics are also quiet at night.")
        .say("If records should be coming, call the owner of the producer. With max-silence in the limits file, this fails a check.");
    Some(finding)
}
