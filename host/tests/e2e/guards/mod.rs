//! A stranger's probe is safe to run, and no failure leaves a mess.

mod bisecting;
mod clean;
mod confinement;
mod copies;
mod failures;
mod installed;
mod limits;
mod packages;
mod releases;
mod resources;
mod secrets;
mod strangers;
