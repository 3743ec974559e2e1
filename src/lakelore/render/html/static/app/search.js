// Nothing of the search is loaded until its box is used.
async function loadSearchIndex() {
  const [data] = await Promise.all(["search", "minisearch", "porter2", "tables"].map(load));
  return buildSearchIndex(data);
}

function setUpSearch() {
  const box = document.querySelector("div.search");
  const [input, popup] = [box.querySelector("input"), box.querySelector(".results")];
  const [list, status] = popup.children;
  let loaded;
  let answered;
  let position = 0;

  const setOpen = (isOpen) => {
    popup.hidden = !isOpen;
    input.ariaExpanded = isOpen;
    if (!isOpen) input.removeAttribute("aria-activedescendant");
  };

  function select(next) {
    const options = [...list.children];
    list.hidden = !options.length;
    input.removeAttribute("aria-activedescendant");
    if (!options.length) return;
    position = (next + options.length) % options.length;
    options.forEach((option, at) => { option.ariaSelected = at === position; });
    input.setAttribute("aria-activedescendant", options[position].id);
    if (position) options[position].scrollIntoView({ block: "nearest" });
    else list.scrollTop = 0;
  }

  async function answer() {
    const query = input.value;
    setOpen(query.trim() !== "");
    if (!loaded) {
      status.textContent = "Loading the search…";
      select(0);
    }
    const index = await (loaded ??= loadSearchIndex()).catch((error) => {
      loaded = undefined;
      status.textContent = error.message;
    });
    // Of the keys that were typed while the index loaded, only the last needs an answer.
    if (!index || popup.hidden || query !== input.value) return;
    const found = searchCatalog(index, query);
    list.replaceChildren(...found.matches.map((match, at) => resultOption(index, match, at, found.corrections)));
    status.replaceChildren(resultStatus(found), found.total ? make("span", {}, " · ↑ ↓ to choose, Enter to open") : "");
    select(0);
  }

  for (const type of ["focus", "input"]) input.addEventListener(type, () => { answered = answer(); });
  input.addEventListener("blur", () => setOpen(false));
  input.addEventListener("keydown", async (event) => {
    if (event.isComposing) return;
    if (event.key === "ArrowDown" || event.key === "ArrowUp") {
      event.preventDefault();
      select(position + (event.key === "ArrowDown" ? 1 : -1));
    } else if (event.key === "Enter") {
      await answered;
      if (!popup.hidden) list.children[position]?.click();
    } else if (event.key === "Escape") {
      input.blur();
    }
  });
  // The input keeps the focus, or the list would be gone before the click.
  popup.addEventListener("mousedown", (event) => event.preventDefault());
  list.addEventListener("click", ({ target }) => {
    input.blur();
    if (target.closest("a")?.href === location.href) revealTarget();
  });
  addEventListener("keydown", (event) => {
    const isTyping = event.target instanceof HTMLInputElement;
    if (event.ctrlKey || event.metaKey ? event.key === "k" : event.key === "/" && !isTyping) {
      event.preventDefault();
      input.focus();
      input.select();
    }
  });
}
