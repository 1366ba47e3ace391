//! MP4s. No small library encodes H.264, so the pictures are piped to ffmpeg.

use std::fs::File;
use std::io::{Read, Seek, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result, ensure};

use super::encoder::{Encoder, TICK};
use crate::report::picture::Canvas;

struct Ffmpeg {
    process: Child,
    /// A file and not a pipe, which ffmpeg could fill while it is being fed.
    stderr: File,
}

/// `path` is absolute, so ffmpeg cannot take it for an option or a protocol.
pub fn start(path: &Path, canvas: &Canvas) -> Result<Box<dyn Encoder>> {
    let program = which::which("ffmpeg").ok().context(
        "an MP4 needs ffmpeg, which is not on PATH; install it, or export a .gif, which needs nothing",
    )?;
    let stderr = tempfile::tempfile()?;
    let process = Command::new(&program)
        .args(["-loglevel", "error", "-y", "-f", "rawvideo", "-pixel_format", "rgb24"])
        .args(["-video_size", &format!("{}x{}", canvas.width, canvas.height)])
        .args(["-framerate", &format!("1000/{}", TICK.as_millis()), "-i", "-"])
        .args(["-pix_fmt", "yuv420p", "-movflags", "+faststart", "-f", "mp4"])
        .arg(path)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(stderr.try_clone()?)
        .spawn()
        .with_context(|| format!("cannot start {}", program.display()))?;
    Ok(Box::new(Ffmpeg { process, stderr }))
}

impl Ffmpeg {
    /// Ends ffmpeg's input, and waits for it.
    fn wait(&mut self) -> Result<()> {
        let status = self.process.wait()?;
        let mut stderr = Vec::new();
        self.stderr.rewind()?;
        self.stderr.read_to_end(&mut stderr)?;
        let stderr = String::from_utf8_lossy(&stderr);
        ensure!(status.success(), "ffmpeg failed ({status}): {}", stderr.trim());
        Ok(())
    }
}

impl Encoder for Ffmpeg {
    fn show(&mut self, canvas: &Canvas, ticks: u32) -> Result<()> {
        let input = self.process.stdin.as_mut().context("ffmpeg has ended")?;
        let written = (0..ticks).try_for_each(|_| input.write_all(canvas.pixels.as_flattened()));
        if written.is_err() {
            // ffmpeg's own message says more than "broken pipe".
            self.wait()?;
        }
        written.context("ffmpeg stopped reading")
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        self.wait()
    }
}

/// An ffmpeg that outlived a failed export could write its file again.
impl Drop for Ffmpeg {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
