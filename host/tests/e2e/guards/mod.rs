//! A stranger's probe is safe to run, and no failure leaves a mess.

mod clean;
mod confinement;
mod failures;
mod limits;
mod releases;
