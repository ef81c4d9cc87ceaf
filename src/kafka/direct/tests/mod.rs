mod broker;
mod messages;
mod partitions;
mod security;
mod share;
