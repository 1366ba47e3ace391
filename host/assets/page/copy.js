// Each button of the class `copy` copies the text of the element before it.

for (const copier of document.querySelectorAll("button.copy")) {
  copier.addEventListener("click", async () => {
    const source = copier.previousElementSibling;
    if (!(source instanceof HTMLElement)) return;
    try {
      await navigator.clipboard.writeText(source.textContent ?? "");
      copier.textContent = "Copied";
    } catch {
      // The browser refuses the clipboard, but the reader can still copy the selected text.
      source.hidden = false;
      getSelection()?.selectAllChildren(source);
      copier.textContent = "Selected";
    }
  });
}
