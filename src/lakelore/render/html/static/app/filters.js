const SECTION_FILTERS = "section:not(#tables) input.filter";

function setFilter(input, text) {
  input.value = text;
  input.dispatchEvent(new Event("input"));
}

// A filter wants the very letters, so one that finds nothing offers its words to the search.
function showNoMatch(section, isEmpty, query) {
  const message = section.querySelector(".empty");
  message.hidden = !isEmpty;
  message.querySelector("button")?.remove();
  if (!query.trim()) return;
  const offer = make("button.chip", {}, `Search the catalog for “${query.trim()}”`);
  offer.addEventListener("click", () => {
    const input = document.querySelector("div.search input");
    input.value = query.trim();
    input.focus();
  });
  message.append(offer);
}

function filterItems(section) {
  const textOf = (item) => {
    if (item instanceof HTMLTableRowElement) return item.textContent;
    const [name, type] = item.firstElementChild.children;
    const path = decodeURIComponent(item.id.slice("column-".length));
    return [path, ...[...name.children].map((part) => part.textContent), type.textContent].join(" ");
  };
  return all("tbody tr, .columns details", section).map((item) => [item, folded(textOf(item))]);
}

function setUpFilters() {
  for (const input of all(SECTION_FILTERS)) {
    const section = input.closest("section");
    let items;
    input.addEventListener("input", () => {
      items ??= filterItems(section);
      const words = wordsOf(input.value);
      const shown = new Set();
      for (const [item, text] of items) {
        if (!words.every((word) => text.includes(word))) continue;
        // A field is shown within its structs.
        for (let box = item; box; box = box.parentElement.closest("details")) shown.add(box);
      }
      for (const [item] of items) item.hidden = !shown.has(item);
      for (const item of words.length ? shown : []) item.parentElement.closest("details")?.setAttribute("open", "");
      showNoMatch(section, !shown.size, input.value);
    });
  }
}
