// Draws a frame as SVG: it scales, each character keeps to its column whatever fonts
// the reader has, and the text can be selected.

// The cell in which the host measures shapes.
const CELL_WIDTH = 10;
const CELL_HEIGHT = 20;
const BASELINE = 15;
/** Its text is then 11 px high. A screen that has even less room scrolls. */
const LEAST_SCALE = 0.665;
const [BOLD, ITALIC, UNDERLINE] = [1, 4, 8];

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 */
function svg(tag, attributes) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, String(value));
  return node;
}

/**
 * @param {number} rgb
 * @param {number} alpha
 */
function hex(rgb, alpha = 255) {
  return `#${(rgb * 256 + alpha).toString(16).padStart(8, "0")}`;
}

/**
 * The least width and height at which a frame is drawn, in pixels.
 * @param {StoredFrame} frame
 */
export function leastSize([, columns, , rows]) {
  return [columns * CELL_WIDTH * LEAST_SCALE, rows.length * CELL_HEIGHT * LEAST_SCALE];
}

/** Rectangles of one colour make one path, so that no seam shows between them. */
class Layer {
  /** @type {Map<string, string>} */
  #paths = new Map();

  /**
   * @param {string} fill
   * @param {number[]} box x, y, width and height
   */
  add(fill, [x, y, width, height]) {
    this.#paths.set(fill, `${this.#paths.get(fill) ?? ""}M${x} ${y}h${width}v${height}h${-width}z`);
  }

  /** @param {string} rendering */
  draw(rendering) {
    return [...this.#paths].map(([fill, d]) =>
      svg("path", { d, fill, "shape-rendering": rendering }),
    );
  }
}

/**
 * @param {FrameSequence} sequence
 * @param {StoredFrame} frame
 */
export function drawScreen(sequence, frame) {
  const [, columns, cursor, rows] = frame;
  const [backgrounds, blocks, lines] = [new Layer(), new Layer(), new Layer()];
  const texts = rows.map((index, row) => {
    const y = row * CELL_HEIGHT;
    const line = svg("text", { y: y + BASELINE });
    const runs = sequence.rows[index];
    const last = runs.findLastIndex(([text]) => text !== "");
    let x = 0;
    for (const [place, [trimmed, width, style, cluster]] of runs.entries()) {
      // The blanks between runs are not stored, but text that is copied needs them.
      const blanks = place < last && !cluster ? width - [...trimmed].length : 0;
      const text = trimmed + " ".repeat(blanks);
      const [foreground, background, attributes] = sequence.styles[style];
      backgrounds.add(hex(background), [x, y, width * CELL_WIDTH, CELL_HEIGHT]);
      if (attributes & UNDERLINE) {
        lines.add(hex(foreground), [x, y + BASELINE + 2, width * CELL_WIDTH, 1]);
      }
      const cells = (cluster ? [text] : [...text]).map((cell, column) => {
        const layer = cell >= "▀" && cell <= "▟" ? blocks : lines;
        for (const [left, top, wide, high, ink] of sequence.shapes[cell] ?? []) {
          layer.add(hex(foreground, ink), [x + column * CELL_WIDTH + left, y + top, wide, high]);
        }
        return cell in sequence.shapes ? " " : cell;
      });
      line.append(...letters(cells, x, foreground, attributes));
      x += width * CELL_WIDTH;
    }
    return line;
  });
  if (cursor) {
    lines.add("#e5e5e5", [cursor[1] * CELL_WIDTH, cursor[0] * CELL_HEIGHT + 1, 2, CELL_HEIGHT - 2]);
  }
  const [width, height] = [columns * CELL_WIDTH, rows.length * CELL_HEIGHT];
  const screen = svg("svg", { viewBox: `0 0 ${width} ${height}`, width, height });
  [screen.style.minWidth, screen.style.minHeight] = leastSize(frame).map((size) => `${size}px`);
  screen.append(...backgrounds.draw("crispEdges"), ...blocks.draw("crispEdges"));
  screen.append(...lines.draw("auto"), ...texts);
  return screen;
}

/**
 * @param {string[]} cells
 * @param {number} x
 * @param {number} color
 * @param {number} attributes
 */
function letters(cells, x, color, attributes) {
  // Browsers disagree on how a list of positions counts a character of two code units.
  const pieces = cells.every((cell) => cell.length === 1) ? [cells] : cells.map((cell) => [cell]);
  const filled = pieces.map((piece, start) => {
    const span = svg("tspan", {
      x: piece.map((_, column) => x + (start + column) * CELL_WIDTH).join(" "),
      fill: hex(color),
      "font-weight": attributes & BOLD ? "bold" : "normal",
      "font-style": attributes & ITALIC ? "italic" : "normal",
    });
    span.textContent = piece.join("");
    return span;
  });
  return filled.filter((span) => span.textContent);
}
