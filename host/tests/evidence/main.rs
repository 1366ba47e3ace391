//! Evidence, rendered from made-up run folders and read back by a browser, ffmpeg and decoders.
//! The folders stay in `target/tmp/evidence`, to be looked at.

mod campaigns;
mod fixture;
mod hunts;
mod pages;
mod pictures;
mod playback;
mod suites;
mod videos;
