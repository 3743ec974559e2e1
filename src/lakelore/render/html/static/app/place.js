// The history's state keeps what the reader has opened and where they have scrolled to, for Back and Forward.

// Calls `save` once scrolling has paused, and before a click can leave the page.
function whenPlaceChanges(save) {
  let timer;
  const saveNow = () => {
    clearTimeout(timer);
    save();
  };
  const saveSoon = () => {
    clearTimeout(timer);
    timer = setTimeout(save, 200);
  };
  for (const type of ["scroll", "toggle", "input", "click"]) addEventListener(type, saveSoon, { capture: true, passive: true });
  addEventListener("click", saveNow, { capture: true });
  addEventListener("popstate", () => clearTimeout(timer));
}

// Returns the boxes that open, by a key that outlasts a new run: an id, or a position within the nearest element with one.
function boxesByKey() {
  const counts = new Map();
  return all("main details:not(#impact *)").map((box) => {
    const { id } = box.closest("[id]") ?? {};
    counts.set(id, (counts.get(id) ?? 0) + 1);
    return [`${id} ${counts.get(id)}`, box];
  });
}

// Rows out of sight are not laid out, so a row is a surer place than a height.
function topRow() {
  const row = all("main details[id]").find((box) => box.checkVisibility() && box.getBoundingClientRect().top >= 0);
  const top = row?.getBoundingClientRect().top;
  return top < innerHeight ? [row.id, top] : [];
}

function savePlace(more, url) {
  const place = {
    y: scrollY,
    row: topRow(),
    diagrams: all("[data-place]").map((box) => [box.dataset.place, box.scrollLeft, box.scrollTop]),
    open: boxesByKey().filter(([, box]) => box.open).map(([key]) => key),
    unfolded: all("button.unfold").map((button) => button.ariaExpanded === "true"),
    library: document.querySelector(".snippets [aria-pressed=true]")?.textContent,
    filters: all(SECTION_FILTERS).map((input) => input.value),
    folders: { ...history.state?.place?.folders, ...Object.fromEntries(all("#tree details").map((box) => [box.dataset.key, box.open])) },
  };
  history.replaceState({ ...history.state, place: { ...place, ...more } }, "", url);
}

function reopen({ open, unfolded, library, filters }) {
  all(SECTION_FILTERS).forEach((input, at) => filters[at] && setFilter(input, filters[at]));
  all("button.unfold").forEach((button, at) => unfolded[at] && button.click());
  all(".snippets .choices button").find((button) => button.textContent === library)?.click();
  const keys = new Set(open);
  for (const [key, box] of boxesByKey()) {
    box.open = keys.has(key);
    if (box.open) buildInside(box);
  }
}

// The browser restores its own position before the rows and the diagrams have their size.
function restorePlace({ y, row: [id, top], diagrams }) {
  for (const [key, left, down] of diagrams) document.querySelector(`[data-place="${key}"]`)?.scrollTo(left, down);
  const row = document.getElementById(id);
  scrollTo(0, row ? scrollY + row.getBoundingClientRect().top - top : y);
}

function setUpPlace() {
  if (document.getElementById("impact")) return; // That view keeps its own.
  const place = history.state?.place;
  if (place && isReturning()) {
    reopen(place);
    restorePlace(place);
    // The browser may put its own position back as late as this.
    addEventListener("load", () => requestAnimationFrame(() => restorePlace(place)));
  }
  whenPlaceChanges(savePlace);
}
