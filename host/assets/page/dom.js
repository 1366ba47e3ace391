// The host joins a page's modules into one and drops their import lines. So each import takes one
// line, and no two modules may use the same top-level name.

/**
 * Strings among the children become text, never markup.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

/**
 * @param {string} className
 * @param {string} text
 * @param {() => void} onClick
 */
export function button(className, text, onClick) {
  const node = element("button", className, text);
  node.addEventListener("click", onClick);
  return node;
}

/** @param {string} id */
export function byId(id) {
  const node = document.getElementById(id);
  if (!node) throw new Error(`the page has no #${id}`);
  return node;
}

/** @returns {unknown} */
export function pageData() {
  return JSON.parse(byId("data").textContent ?? "");
}

/**
 * The index of the last item at or before `time`, or -1.
 * @template T
 * @param {T[]} items in order of time
 * @param {(item: T) => number} timeOf
 * @param {number} time
 */
export function lastAt(items, timeOf, time) {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (timeOf(items[middle]) <= time) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}

/** @param {number} ms */
export function clock(ms) {
  return (ms / 1000).toFixed(3);
}

/** @param {number} ms */
export function duration(ms) {
  const size = Math.abs(ms);
  if (size >= 1000) return `${(ms / 1000).toFixed(2)} s`;
  return `${ms.toFixed(size < 1 ? 2 : size < 100 ? 1 : 0)} ms`;
}
