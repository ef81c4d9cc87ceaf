//! A condition of a gate that does not hold.

use crate::snapshot::{Name, TopicPartition};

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
