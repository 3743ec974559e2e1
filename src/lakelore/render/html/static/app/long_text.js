// A description that would push the figures off the screen is folded until the reader asks for it.
function setUpLongText() {
  for (const text of all("main > .lede, main > .notice")) {
    if (text.offsetHeight < innerHeight / 4) continue;
    const button = make("button.unfold", { "aria-expanded": false }, "Show all");
    const setOpen = (isOpen) => {
      text.classList.toggle("folded", !isOpen);
      button.ariaExpanded = isOpen;
      button.textContent = isOpen ? "Show less" : "Show all";
    };
    button.addEventListener("click", () => setOpen(button.ariaExpanded !== "true"));
    text.addEventListener("focusin", () => setOpen(true));
    text.after(button);
    setOpen(false);
  }
}
