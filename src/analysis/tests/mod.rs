mod flags;
mod properties;
mod rules;
pub mod scene;
mod simulation;
mod trends;
