mod both_clients;
mod broker;
mod guarded_broker;
mod messages;
mod partitions;
mod scram;
mod share;
