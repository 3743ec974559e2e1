// What the reader has opened is kept in the address, and where they have scrolled to in the history's state.
const addressValues = (name) => new URLSearchParams(location.search).getAll(name);

function addressWith(changes) {
  const url = new URL(location.href);
  for (const [name, values] of Object.entries(changes)) {
    url.searchParams.delete(name);
    for (const value of [values].flat()) if (value) url.searchParams.append(name, value);
  }
  return url;
}

const setInAddress = (changes) => history.replaceState(history.state, "", addressWith(changes));

function toggleInAddress(name, value, isOn) {
  setInAddress({ [name]: [...addressValues(name).filter((other) => other !== value), isOn && value] });
}

// Calls `save` once scrolling has paused, and before a click can leave the page.
function whenPlaceChanges(save) {
  let timer;
  const saveNow = () => {
    clearTimeout(timer);
    save();
  };
  addEventListener("scroll", () => {
    clearTimeout(timer);
    timer = setTimeout(save, 200);
  }, { capture: true, passive: true });
  addEventListener("click", saveNow, { capture: true });
  addEventListener("popstate", () => clearTimeout(timer));
}

function savePlace(more, url) {
  const diagrams = all("[data-place]").map((box) => [box.dataset.place, box.scrollLeft, box.scrollTop]);
  history.replaceState({ ...history.state, place: { y: scrollY, diagrams, ...more } }, "", url);
}

// The browser restores its own position before the diagrams have their size.
function restorePlace({ y, diagrams }) {
  for (const [key, left, top] of diagrams) document.querySelector(`[data-place="${key}"]`)?.scrollTo(left, top);
  scrollTo(0, y);
}
