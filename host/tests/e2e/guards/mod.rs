//! A stranger's probe is safe to run, and no failure leaves a mess.

mod bisecting;
mod clean;
mod confinement;
mod controls;
mod copies;
mod failures;
mod installed;
mod limits;
mod many_tests;
mod packages;
mod private_files;
mod releases;
mod resources;
mod secrets;
mod strangers;
