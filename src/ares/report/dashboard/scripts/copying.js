// Buttons that put a text on the clipboard.
const COPIED_FOR_MS = 2000;

// Where the browser refuses its clipboard, the text is shown selected.
function copyButton(label, write) {
  const control = button("copy", copy, label);
  const shown = el("pre.selected");
  async function copy() {
    const text = write();
    try {
      await navigator.clipboard.writeText(text);
      control.textContent = "Copied";
      setTimeout(() => (control.textContent = label), COPIED_FOR_MS);
    } catch {
      shown.textContent = text;
      control.parentElement.after(shown);
      getSelection().selectAllChildren(shown);
    }
  }
  return control;
}

function command(text) {
  // A line may not break within a flag.
  const pieces = text.split(/(--[\w-]+)/).map((piece, index) => (index % 2 ? el("span.flag", piece) : piece));
  const copy = copyButton("Copy", () => text);
  return el(".command", el("code", pieces), copy);
}
