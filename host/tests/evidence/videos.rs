use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

use probehost::format::folder::RunFolder;
use probehost::format::timeline::{Event, Outcome};
use probehost::format::trace::Step;
use probehost::report::{export, render};

use crate::fixture::{Run, SAMPLER, append, fail, folder, frame};
use crate::pictures::{Picture, Rgb};

const FOOTER_ROW: usize = 25;

/// Each picture of a GIF as a viewer shows it, and for how many hundredths of a second.
fn watch(path: &Path) -> Vec<(Picture, u16)> {
    let mut options = gif::DecodeOptions::new();
    options.set_color_output(gif::ColorOutput::RGBA);
    let mut decoder = options.read_info(File::open(path).unwrap()).unwrap();
    let (width, height) = (usize::from(decoder.width()), usize::from(decoder.height()));
    let mut picture = Picture { width, pixels: [[0; 3]].repeat(width * height) };
    let mut pictures = Vec::new();
    while let Some(frame) = decoder.read_next_frame().unwrap() {
        for (y, line) in frame.buffer.as_chunks().0.chunks(frame.width.into()).enumerate() {
            let start = (usize::from(frame.top) + y) * width + usize::from(frame.left);
            for (pixel, &[red, green, blue, alpha]) in picture.pixels[start..].iter_mut().zip(line)
            {
                if alpha > 0 {
                    *pixel = [red, green, blue];
                }
            }
        }
        pictures.push((picture.clone(), frame.delay));
    }
    pictures
}

fn gif_of(run: &RunFolder, label: Option<&str>) -> Vec<(Picture, u16)> {
    let path = run.dir.join("video.gif");
    export(run, None, label, &path).unwrap();
    watch(&path)
}

fn footer(picture: &Picture) -> Vec<Vec<Rgb>> {
    (0..80).map(|column| picture.cell(FOOTER_ROW, column)).collect()
}

fn short_run(name: &str) -> RunFolder {
    let mut run = Run::new(name);
    run.manifest.label = Some("BEFORE".into());
    run.launch("tui").mark("first").show("tui", "hello");
    run.at(250.0).mark("second");
    run.at(260.0).mark("third 日本").show("tui", SAMPLER);
    run.at(500.0).screenshot("tui", "failure", frame(80, 24, SAMPLER));
    run.at(600.0).show("tui", "shutting down");
    run.at(700.0).end(fail("order-shown", "it is missing"))
}

#[test]
fn a_gif_ends_on_the_failures_screen_pixel_for_pixel() {
    let run = short_run("gif");
    render(&run).unwrap();
    let screenshot = Picture::open(&run.dir.join("screenshots/01-failure.png"));
    let (last, _) = gif_of(&run, None).pop().unwrap();
    assert!(last.pixels[..screenshot.pixels.len()] == screenshot.pixels);
}

#[test]
fn each_step_is_held_with_its_caption_however_quick_it_was() {
    let mut run = Run::new("quick-steps");
    run.launch("tui").show("tui", "start");
    for (number, key) in (1..).zip(["x", "y", "z"]) {
        let (step, words) = (Step::new("press", [].into()), format!("press {key}"));
        run.at(f64::from(number)).event(Event::Step { number, step, words });
        run.at(f64::from(number) + 0.5).show("tui", key);
    }
    let pictures = gif_of(&run.at(5.0).end(fail("no-crash", "it crashes")), None);
    let shown = |picture: &Picture| (picture.cell(0, 0), picture.cell(FOOTER_ROW - 1, 7));
    let held = pictures.chunk_by(|a, b| shown(&a.0) == shown(&b.0));
    let delays = held.map(|same| same.iter().map(|(_, delay)| delay).sum::<u16>());
    assert_eq!(delays.filter(|delay| *delay >= 70).count(), 4, "the first screen and three steps");
}

#[test]
fn the_end_of_a_long_caption_is_shown() {
    let last_picture = |key: &str| {
        let mut run = Run::new("long-caption");
        let step = Step::new("press", [].into());
        let words = format!("{}and press {key}", "wait for the reply, ".repeat(9));
        run.launch("tui").show("tui", "start").event(Event::Step { number: 1, step, words });
        gif_of(&run.at(5.0).end(Outcome::Pass), None).pop().unwrap().0.pixels
    };
    assert!(last_picture("x") != last_picture("y"));
}

#[test]
fn the_footer_holds_each_mark_long_enough_to_read_and_shows_the_label() {
    let run = short_run("footer");
    let pictures = gif_of(&run, None);
    let captions = pictures.chunk_by(|a, b| footer(&a.0) == footer(&b.0));
    let delays: Vec<u16> = captions.map(|same| same.iter().map(|(_, delay)| delay).sum()).collect();
    assert_eq!(delays.len(), 4, "three marks and the verdict");
    assert!(delays[..2].iter().all(|delay| *delay >= 80), "{delays:?}");
    let first_footer = |label: &str| footer(&gif_of(&run, Some(label))[0].0);
    assert!(first_footer("AFTER") != footer(&pictures[0].0));
    assert!(first_footer("BEFORE") == footer(&pictures[0].0));
}

#[test]
fn a_lone_spinner_is_skipped_but_a_small_change_beside_it_is_not() {
    let mut run = Run::new("spinner");
    run.launch("tui").show("tui", "  working");
    for (tick, dots) in (1..600).zip("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏".chars().cycle()) {
        run.at(f64::from(tick) * 100.0).print("tui", &format!("\x1b[H{dots}"));
        match tick {
            300 => run.print("tui", "\x1b[2;1H█"),
            303 => run.print("tui", "\x1b[2;1H "),
            _ => &run,
        };
    }
    let pictures = gif_of(&run.end(Outcome::Pass), None);
    let hundredths: u16 = pictures.iter().map(|(_, delay)| delay).sum();
    assert!(hundredths < 700, "a minute became {hundredths} hundredths of a second");
    assert!(pictures.iter().any(|(picture, _)| picture.cell(1, 0) == [[0xe5; 3]; 200]));
}

#[test]
fn a_screen_with_more_colours_than_a_gif_comes_out_close() {
    let shade = |index: usize| [index as u8, (index / 4) as u8, 90];
    let cell = |[red, green, blue]: Rgb| format!("\x1b[48;2;{red};{green};{blue}m ");
    let run = Run::new("gradient");
    run.launch("tui").show("tui", &(0..800).map(shade).map(cell).collect::<String>());
    let (picture, _) = gif_of(&run.end(Outcome::Pass), None).pop().unwrap();
    for index in 0..800 {
        let (shown, wanted) = (picture.cell(index / 80, index % 80)[0], shade(index));
        assert!((0..3).all(|i| shown[i].abs_diff(wanted[i]) <= 12), "{shown:?} for {wanted:?}");
    }
}

#[test]
fn a_killed_run_is_shown_to_its_last_output_at_its_largest_size() {
    let mut run = Run::new("killed-video");
    run.launch("tui").show("tui", "hello");
    run.at(300.0).cue("tui", "r", "100x30");
    run.at(900.0).print("tui", "\x1b[30;99H█");
    append(&run.cast("tui"), "[1.0,\"o\",\"cut");
    let (last, _) = gif_of(&run.killed(), None).pop().unwrap();
    assert_eq!(last.cell(29, 98), [[0xe5; 3]; 200]);
}

#[test]
fn an_mp4_lasts_as_long_as_the_gif() {
    let run = short_run("mp4");
    let path = run.dir.join("video.mp4");
    export(&run, Some("tui"), None, &path).unwrap();
    let probed = Command::new("ffprobe")
        .args(["-v", "error", "-of", "csv=p=0", "-show_entries"])
        .arg("stream=width,height,pix_fmt,nb_frames")
        .arg(&path)
        .output()
        .expect("this test needs ffprobe: apt-get install ffmpeg");
    let tenths: u16 = gif_of(&run, None).iter().map(|(_, delay)| delay / 10).sum();
    assert_eq!(String::from_utf8_lossy(&probed.stdout).trim(), format!("820,540,yuv420p,{tenths}"));
}

#[test]
fn a_missing_or_failing_ffmpeg_is_named_and_leaves_no_file() {
    let run = Run::new("no-ffmpeg");
    run.launch("tui").show("tui", SAMPLER).killed();
    let (programs, out) = (folder("no-ffmpeg-programs"), folder("no-ffmpeg-out"));
    let refusal = || {
        let mut command = Command::new(env!("CARGO_BIN_EXE_probehost"));
        command.arg("export").arg(&run.dir).args(["-o", "video.mp4"]);
        let output = command.current_dir(&out).env("PATH", &programs).output().unwrap();
        assert!(!output.status.success());
        assert_eq!(out.read_dir().unwrap().count(), 0);
        String::from_utf8(output.stderr).unwrap()
    };
    assert!(refusal().contains("needs ffmpeg, which is not on PATH"));
    symlink(which::which("false").unwrap(), programs.join("ffmpeg")).unwrap();
    assert!(refusal().contains("ffmpeg failed (exit status: 1)"));
}

#[test]
fn a_refused_export_says_why_and_leaves_the_old_file() {
    let run = short_run("refused");
    let old = run.dir.join("old.gif");
    fs::write(&old, "old").unwrap();
    let files = || run.dir.read_dir().unwrap().count();
    let before = files();
    let refusal = |run: &RunFolder, tui: Option<&str>, to: &Path| {
        format!("{:#}", export(run, tui, None, to).unwrap_err())
    };
    assert!(refusal(&run, None, &run.dir.join("a.webm")).contains("must end in .gif or .mp4"));
    assert!(refusal(&run, Some("other"), &old).contains("no TUI named `other`; it has tui"));
    assert!(refusal(&run, None, &run.dir.join("no/such.gif")).contains("cannot write"));
    assert!(refusal(&Run::new("no-tui-video").end(Outcome::Pass), None, &old).contains("no TUI"));
    append(&run.dir.join("tui.cast"), "nonsense\n");
    assert!(refusal(&run, None, &old).contains("tui.cast, line"));
    assert_eq!((files(), fs::read_to_string(&old).unwrap().as_str()), (before, "old"));
}
