async function copyCode(button) {
  const code = button.parentElement.querySelector("code");
  try {
    await navigator.clipboard.writeText(code.textContent);
    button.classList.add("done");
    setTimeout(() => button.classList.remove("done"), 1500);
  } catch {
    getSelection().selectAllChildren(code); // Plain HTTP has no clipboard API, so select the code for copying by hand.
  }
}

function setUpSnippets() {
  for (const button of all("button.copy")) button.addEventListener("click", () => copyCode(button));
  for (const card of all(".snippets")) {
    const figures = [...card.children];
    const buttons = figures.map((figure) => make("button", {}, figure.firstChild.textContent));
    const choose = (chosen) => buttons.forEach((button, at) => {
      button.ariaPressed = at === chosen;
      figures[at].hidden = at !== chosen;
    });
    buttons.forEach((button, at) => button.addEventListener("click", () => choose(at)));
    card.prepend(make("div.choices", { role: "group", "aria-label": "Library" }, ...buttons));
    choose(0);
  }
}
