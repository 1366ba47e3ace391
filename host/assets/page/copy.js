// Each button of the class `copy` copies the text of the element before it.

const COPIED_FOR_MS = 2000;
/** Gives the button that was pressed last its own label back. */
let resetCopier = () => {};

for (const copier of document.querySelectorAll("button.copy")) {
  const label = copier.textContent;
  copier.ariaLive = "polite";
  copier.addEventListener("click", async () => {
    const source = copier.previousElementSibling;
    if (!(source instanceof HTMLElement)) return;
    const answer = await copyOrSelect(source);
    resetCopier();
    copier.textContent = answer;
    const timer = setTimeout(() => resetCopier(), COPIED_FOR_MS);
    resetCopier = () => {
      clearTimeout(timer);
      copier.textContent = label;
    };
  });
}

/** @param {HTMLElement} source its style must keep line breaks, or a selection loses them */
async function copyOrSelect(source) {
  try {
    await navigator.clipboard.writeText(source.textContent ?? "");
    return "Copied";
  } catch {
    // The browser refuses the clipboard, as it does on plain HTTP.
    source.hidden = false;
    getSelection()?.selectAllChildren(source);
    return "Selected: now copy it";
  }
}
