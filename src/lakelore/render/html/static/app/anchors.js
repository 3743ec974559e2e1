// On a long page, the content of a closed box is still text. This builds its elements.
function buildInside(box) {
  const source = box.querySelector(":scope > noscript");
  if (!source) return;
  source.outerHTML = source.textContent;
  makeChartsFocusable(box);
}

// Opens the element that the URL's fragment points at, and scrolls to it.
function revealTarget() {
  const target = document.getElementById(location.hash.slice(1));
  if (!(target instanceof HTMLDetailsElement)) return;
  if (target.closest("[hidden]")) setFilter(target.closest("section").querySelector("input.filter"), "");
  buildInside(target);
  for (let box = target; box; box = box.parentElement.closest("details")) box.open = true;
  target.scrollIntoView();
  target.firstElementChild.focus({ preventScroll: true });
}

function markCurrentSection(links) {
  const reached = links.filter((link) => document.getElementById(link.hash.slice(1)).getBoundingClientRect().top < innerHeight / 3);
  const current = reached.at(-1) ?? links[0];
  for (const link of links) link.ariaCurrent = link === current ? "location" : null;
}

function setUpAnchors() {
  if (!isReturning() || !history.state?.place) {
    revealTarget();
    // The browser jumps to the fragment last, which takes the focus away, so reveal the target again.
    addEventListener("load", () => requestAnimationFrame(() => document.activeElement === document.body && revealTarget()));
  }
  document.addEventListener("toggle", ({ target }) => target.open && buildInside(target), { capture: true });
  addEventListener("hashchange", revealTarget);
  // The URL always names the column that was opened last, so that it can be shared.
  document.addEventListener("click", ({ target }) => {
    const box = target.closest("summary")?.parentElement;
    if (box) buildInside(box);
    if (box?.id && !box.open) history.replaceState(history.state, "", `#${box.id}`);
    else if (box?.id && location.hash === `#${box.id}`) history.replaceState(history.state, "", location.href.split("#")[0]);
  });
  const links = all("nav.contents a");
  if (links.length) {
    requestAnimationFrame(() => markCurrentSection(links));
    addEventListener("scroll", () => markCurrentSection(links), { passive: true });
  }
}
