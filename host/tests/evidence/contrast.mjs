// WCAG's contrast ratio (https://www.w3.org/TR/WCAG22/#contrast-minimum), for every text of a page.

/** Runs in the page. A terminal's own colours are the program's, and are left out. */
export function faintTexts() {
  const LEAST = 4.5;
  const paint = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });

  /** The browser does the mixing, from the bottom layer up. */
  function luminance(layers) {
    for (const [colour, opacity] of [["white", 1], ...layers]) {
      Object.assign(paint, { fillStyle: colour, globalAlpha: opacity }).fillRect(0, 0, 1, 1);
    }
    const linear = (part) => (part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4);
    const [red, green, blue] = [...paint.getImageData(0, 0, 1, 1).data].map((it) =>
      linear(it / 255),
    );
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
  }

  const hasText = (node) =>
    [...node.childNodes].some((it) => it.nodeType === Node.TEXT_NODE && it.data.trim());
  const faint = new Set();
  // A long list repeats its first rows' colours.
  for (const node of document.querySelectorAll("body *:not(.screen svg *, .block ~ .block *)")) {
    if (!hasText(node) || !node.checkVisibility()) continue;
    // Such a text is for screen readers, and is not drawn.
    if (getComputedStyle(node).fontSize === "0px") continue;
    const styles = [];
    for (let it = node; it; it = it.parentElement) styles.unshift(getComputedStyle(it));
    let opacity = 1;
    const behind = styles.map((style) => {
      opacity *= Number(style.opacity);
      return [style.backgroundColor, opacity];
    });
    const pair = [behind, [...behind, [styles.at(-1).color, opacity]]].map(
      (it) => luminance(it) + 0.05,
    );
    const ratio = Math.max(...pair) / Math.min(...pair);
    if (ratio < LEAST) {
      faint.add(
        `.${node.parentElement.className} > ${node.localName}.${node.className}: ${ratio.toFixed(2)}`,
      );
    }
  }
  return [...faint];
}
