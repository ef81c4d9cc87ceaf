mod both_clients;
mod broker;
mod fetch;
mod guarded_broker;
mod messages;
mod partitions;
mod scram;
mod share;
