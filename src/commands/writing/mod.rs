//! The only commands that write to Kafka. All go the same way: plan, check again, back up, write, read back.

mod background;
pub mod delete_group;
pub mod delete_offsets;
mod execute;
mod options;
mod plan_and_apply;
mod request;
pub mod reset_offsets;
mod write;
