//! Box drawing, blocks and braille. A font's versions leave gaps between cells, so these are drawn
//! to fit the cell exactly, for pictures and for the page alike.

use std::ops::Range;

use super::mask::{CELL_HEIGHT, CELL_WIDTH, Mask};

const WIDTH: i32 = CELL_WIDTH as i32;
const HEIGHT: i32 = CELL_HEIGHT as i32;
/// The pixel through which light lines pass.
const CENTRE: (i32, i32) = (WIDTH / 2 - 1, HEIGHT / 2 - 1);

/// The left, upper, right and lower arm of U+2500 to U+257F: 1 is light, 2 heavy and 3 double.
const ARMS: &str = "\
    1010 2020 0101 0202 1010 2020 0101 0202 1010 2020 0101 0202 0011 0021 0012 0022 \
    1001 2001 1002 2002 0110 0120 0210 0220 1100 2100 1200 2200 0111 0121 0211 0112 \
    0212 0221 0122 0222 1101 2101 1201 1102 1202 2201 2102 2202 1011 2011 1021 2021 \
    1012 2012 1022 2022 1110 2110 1120 2120 1210 2210 1220 2220 1111 2111 1121 2121 \
    1211 1112 1212 2211 1221 2112 1122 2221 2122 2212 1222 2222 1010 2020 0101 0202 \
    3030 0303 0031 0013 0033 3001 1003 3003 0130 0310 0330 3100 1300 3300 0131 0313 \
    0333 3101 1303 3303 3031 1013 3033 3130 1310 3330 3131 1313 3333 0011 1001 1100 \
    0110 0000 0000 0000 1000 0100 0010 0001 2000 0200 0020 0002 1020 0102 2010 0201";
const DOUBLE: u8 = 3;

/// The character's shape, unless it is left to the fonts.
pub fn draw(character: char) -> Option<Mask> {
    let mut mask = Mask::new(1);
    let code = u32::from(character) as i32;
    match character {
        '╭' => corner(&mut mask, 1, 1),
        '╮' => corner(&mut mask, -1, 1),
        '╯' => corner(&mut mask, -1, -1),
        '╰' => corner(&mut mask, 1, -1),
        '╱'..='╳' => return None,
        '─'..='╿' => lines(&mut mask, character),
        '▀' => paint(&mut mask, 0..WIDTH, 0..HEIGHT / 2, 255),
        '▁'..='█' => paint(&mut mask, 0..WIDTH, HEIGHT * (0x2588 - code) / 8..HEIGHT, 255),
        '▉'..='▏' => paint(&mut mask, 0..WIDTH * (0x2590 - code) / 8, 0..HEIGHT, 255),
        '▐' => paint(&mut mask, WIDTH / 2..WIDTH, 0..HEIGHT, 255),
        '░'..='▓' => paint(&mut mask, 0..WIDTH, 0..HEIGHT, 64 * (code - 0x2590) as u8),
        '▔' => paint(&mut mask, 0..WIDTH, 0..HEIGHT / 8, 255),
        '▕' => paint(&mut mask, WIDTH - WIDTH / 8..WIDTH, 0..HEIGHT, 255),
        '▖'..='▟' => {
            quadrants(&mut mask, [4, 8, 1, 13, 9, 7, 11, 2, 6, 14][code as usize - 0x2596])
        }
        // Progress bars use this dot, and few fonts have it.
        '⬝' => paint(&mut mask, WIDTH / 2 - 1..WIDTH / 2 + 1, HEIGHT / 2..HEIGHT / 2 + 2, 255),
        '\u{2800}'..='\u{28ff}' => braille(&mut mask, code as u8),
        _ => return None,
    }
    Some(mask)
}

/// A shape as `[x, y, width, height, ink]` rectangles, for the page to draw.
pub fn rectangles(mask: &Mask) -> Vec<[usize; 5]> {
    let mut found: Vec<[usize; 5]> = Vec::new();
    for (y, line) in mask.ink.chunks(mask.width).enumerate() {
        let mut x = 0;
        for run in line.chunk_by(|a, b| a == b) {
            let (width, ink) = (run.len(), usize::from(run[0]));
            let continues = |r: &[usize; 5]| [r[0], r[1] + r[3], r[2], r[4]] == [x, y, width, ink];
            match found.iter().position(continues) {
                Some(above) => found[above][3] += 1,
                None if ink > 0 => found.push([x, y, width, 1, ink]),
                None => {}
            }
            x += width;
        }
    }
    found
}

fn paint(mask: &mut Mask, xs: Range<i32>, ys: Range<i32>, ink: u8) {
    for y in ys {
        mask.ink[(y * WIDTH + xs.start) as usize..(y * WIDTH + xs.end) as usize].fill(ink);
    }
}

fn lines(mask: &mut Mask, character: char) {
    let digits = &ARMS.as_bytes()[(character as usize - 0x2500) * 5..];
    let arms: [u8; 4] = std::array::from_fn(|side| digits[side] - b'0');
    // How far a line of each weight spreads to either side of its centre.
    let spread = |weight: u8| [0, 0, 1, 2][usize::from(weight)];
    let across = |side: usize| [arms[(side + 1) % 4], arms[(side + 3) % 4]];
    let crossing = |side: usize| spread(across(side)[0].max(across(side)[1]));

    // A double line is a thick one with its middle rubbed out.
    let doubles = || (0..4).filter(|&side| arms[side] == DOUBLE);
    doubles().for_each(|side| arm(mask, side, spread(DOUBLE), crossing(side), 255));
    doubles().for_each(|side| arm(mask, side, 1, crossing(side) / 2, 0));
    for side in (0..4).filter(|&side| matches!(arms[side], 1 | 2)) {
        let ends_at_double = across(side) == [DOUBLE; 2] && arms[(side + 2) % 4] == 0;
        let overshoot = if ends_at_double { -crossing(side) } else { crossing(side) };
        arm(mask, side, spread(arms[side]), overshoot, 255);
    }

    let dashes = match character {
        '╌'..='╏' => 2,
        '┄'..='┇' => 3,
        '┈'..='┋' => 4,
        _ => 0,
    };
    for dash in 1..=dashes {
        let (x, y) = (WIDTH * dash / dashes, HEIGHT * dash / dashes);
        match arms[0] {
            0 => paint(mask, 0..WIDTH, y - 2..y, 0),
            _ => paint(mask, x - 1..x, 0..HEIGHT, 0),
        }
    }
}

/// A line from one side of the cell to `overshoot` pixels past its centre.
fn arm(mask: &mut Mask, side: usize, spread: i32, overshoot: i32, ink: u8) {
    let (x, y) = CENTRE;
    let (xs, ys) = (x - spread..x + spread + 1, y - spread..y + spread + 1);
    match side {
        0 => paint(mask, 0..x + overshoot + 1, ys, ink),
        1 => paint(mask, xs, 0..y + overshoot + 1, ink),
        2 => paint(mask, x - overshoot..WIDTH, ys, ink),
        _ => paint(mask, xs, y - overshoot..HEIGHT, ink),
    }
}

/// A rounded corner whose arms point right or left, and down or up.
fn corner(mask: &mut Mask, right: i32, down: i32) {
    const RADIUS: i32 = 4;
    for (x, y) in (0..HEIGHT).flat_map(|y| (0..WIDTH).map(move |x| (x, y))) {
        // From the arc's centre. Beyond it on either axis, the line is straight.
        let dx = (RADIUS - (x - CENTRE.0) * right).max(0) as f32;
        let dy = (RADIUS - (y - CENTRE.1) * down).max(0) as f32;
        mask.add(x, y, 1.0 - (dx.hypot(dy) - RADIUS as f32).abs());
    }
}

/// `filled` has a bit for each quarter, in reading order.
fn quadrants(mask: &mut Mask, filled: u8) {
    for quarter in (0..4).filter(|quarter| filled >> quarter & 1 == 1) {
        let (x, y) = (quarter % 2 * WIDTH / 2, quarter / 2 * HEIGHT / 2);
        paint(mask, x..x + WIDTH / 2, y..y + HEIGHT / 2, 255);
    }
}

fn braille(mask: &mut Mask, dots: u8) {
    const PLACES: [(i32, i32); 8] =
        [(0, 0), (0, 1), (0, 2), (1, 0), (1, 1), (1, 2), (0, 3), (1, 3)];
    for (bit, (column, row)) in PLACES.into_iter().enumerate() {
        if dots >> bit & 1 == 1 {
            let (x, y) = (1 + column * WIDTH / 2, 1 + row * HEIGHT / 4);
            paint(mask, x..x + 3, y..y + 3, 136);
            paint(mask, x + 1..x + 2, y..y + 3, 255);
            paint(mask, x..x + 3, y + 1..y + 2, 255);
        }
    }
}
