mod broker;
mod messages;
mod security;
