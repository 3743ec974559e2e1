function clearFilter(section) {
  const input = section.querySelector("input.filter");
  input.value = "";
  input.dispatchEvent(new Event("input"));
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
  for (const input of all("section:not(#tables) input.filter")) {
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
      section.querySelector(".empty").hidden = shown.size > 0;
    });
  }
}
