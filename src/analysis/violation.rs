//! A condition of a gate that does not hold.

use crate::snapshot::{Name, TopicPartition};
use crate::words::{count, duration};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Value {
    Count(i64),
    Seconds(f64),
    Word(&'static str),
}

#[derive(Debug, Clone)]
pub struct Violation {
    /// The option, without its dashes.
    pub condition: &'static str,
    pub group: Name,
    pub partition: Option<TopicPartition>,
    pub value: Value,
    pub limit: Option<Value>,
    pub remark: Option<&'static str>,
}

impl Violation {
    /// Of the violations of one condition, the greatest is the worst.
    pub fn size(&self) -> f64 {
        match self.value {
            Value::Count(count) => (count as f64).abs(),
            Value::Seconds(seconds) => seconds,
            Value::Word(_) => f64::INFINITY,
        }
    }

    /// The words that follow the name of the partition or group, such as `has 3 offsets left to read`.
    pub fn what_was_found(&self) -> String {
        match self.value {
            Value::Word(word) => format!("is {word}"),
            Value::Count(lag) if lag < 0 => format!("has a lag of {lag}"),
            Value::Count(members) if self.condition == "min-members" => format!("has {}", count(members, "member")),
            Value::Count(offsets) => format!("has {} left to read", count(offsets, "offset")),
            Value::Seconds(seconds) if self.condition == "max-age" => {
                format!("has a record that is {} old", duration(seconds))
            }
            Value::Seconds(seconds) if self.condition == "max-silence" => {
                format!("has had no write for {}, like all of its topic", duration(seconds))
            }
            Value::Seconds(seconds) => format!("needs about {} to drain", duration(seconds)),
        }
    }
}

impl std::fmt::Display for Value {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match *self {
            Self::Count(count) => write!(out, "{count}"),
            Self::Seconds(seconds) => write!(out, "{}", duration(seconds)),
            Self::Word(word) => write!(out, "{word}"),
        }
    }
}
