//! What a report lacks without any lag being unknown.

use std::fmt;

use crate::snapshot::{Fault, Name};
use crate::words;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Note {
    Text(String),
    /// Why the topics that no group reads may be missing.
    UnlistedTopics(Fault),
    /// The number of samples in the window that failed.
    FailedSamples(usize),
    /// The number of samples in a recording that measured nothing.
    EmptySamples(usize),
}

impl Note {
    /// Counts the groups that are left out because they cannot lag. Each comes with its protocol type.
    pub fn without_offsets(groups: &[(Name, Name)]) -> Option<String> {
        let named = words::some_of(groups.iter().map(|(group, kind)| format!("{group} ({})", words::excerpt(kind))));
        let (count, is) = (words::count(groups.len(), "group"), if groups.len() == 1 { "is" } else { "are" });
        (!groups.is_empty()).then(|| format!("{count} without offsets {is} left out: {named}."))
    }

    /// Whether the two notes say the same, apart from a count.
    pub fn repeats(&self, other: &Self) -> bool {
        match self {
            Self::Text(_) | Self::UnlistedTopics(_) => self == other,
            _ => std::mem::discriminant(self) == std::mem::discriminant(other),
        }
    }
}

impl fmt::Display for Note {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let (count, what) = match self {
            Self::Text(text) => return out.write_str(text),
            Self::UnlistedTopics(fault) => return out.write_str(&fault.message),
            Self::FailedSamples(count) => (count, "of the window failed"),
            Self::EmptySamples(count) => (count, "of the recording measured nothing"),
        };
        write!(out, "{} {what}, and the rest were used.", words::count(*count, "sample"))
    }
}

#[cfg(test)]
mod tests {
    use super::Note;

    #[test]
    fn a_new_count_is_no_news_and_another_topic_is() {
        assert!(Note::FailedSamples(2).repeats(&Note::FailedSamples(1)));
        assert!(!Note::Text("ages are missing on t2".into()).repeats(&Note::Text("ages are missing on t1".into())));
    }
}
