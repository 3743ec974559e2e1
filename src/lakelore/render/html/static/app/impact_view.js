// The page that shows all that is downstream or upstream. All that it shows follows from its address.
const IMPACT_SUBJECTS = { table: ["table", "dataset"], job: ["job"], dashboard: ["dashboard"] };

// Returns the node and the column that the address names, or what is wrong with it.
function impactSubject(data) {
  const setting = Object.keys(IMPACT_SUBJECTS).find((each) => addressValues(each).length);
  if (!setting) return { problem: "Open a table or a job, and choose “All upstream” or “All downstream” under Lineage." };
  const [[name], [asked]] = [addressValues(setting), addressValues("column")];
  const node = data.nodes.findIndex(([kind, own]) => own === name && IMPACT_SUBJECTS[setting].includes(kind));
  if (node < 0) return { problem: `The catalog has no lineage of ${name}. It may have been renamed or dropped.` };
  const column = asked ? data.nodes[node][3].findIndex((own) => own.toLowerCase() === asked.toLowerCase()) : WHOLE;
  return { node, column, problem: asked && column < 0 && `${name} has no column ${asked}, so all of it is shown.` };
}

function impactControls(columns, column, direction, go) {
  const buttons = ["Upstream", "Downstream"].map((label) => {
    const button = make("button", { id: `go-${label.toLowerCase()}`, "aria-pressed": label.toLowerCase() === direction }, label);
    button.addEventListener("click", () => button.ariaPressed === "true" || go({ direction: label.toLowerCase() }));
    return button;
  });
  const options = columns.map((name, at) => make("option", { value: name, selected: at === column ? "" : null }, name));
  const picker = make("select", { id: "go-column", "aria-label": "Column" }, make("option", { value: "" }, "All columns"), ...options);
  picker.addEventListener("change", () => go({ column: picker.value }));
  const filter = make("input", { type: "search", placeholder: "Filter by name, owner or mark", "aria-label": "Filter the list", value: addressValues("q")[0] });
  return [make("div.controls", {}, make("div.choices", { role: "group", "aria-label": "Direction" }, ...buttons), columns.length && picker, filter), filter];
}

// A row is a surer place than a height, which depends on the window and on the rows that were laid out so far.
function saveImpactPlace() {
  const top = document.querySelector("header.top").offsetHeight;
  const reaches = (element) => element.getBoundingClientRect().bottom > top;
  const groups = all(".affected ul");
  const row = groups[0]?.getBoundingClientRect().top < top ? [...(groups.find(reaches)?.children ?? [])].find(reaches) : null;
  savePlace({ offset: row?.getBoundingClientRect().top }, addressWith({ at: row?.dataset.key }));
}

function restoreImpactPlace(place) {
  if (place) restorePlace(place);
  const [key] = addressValues("at");
  const row = key && all(".affected li").find((each) => each.dataset.key === key);
  if (!row) return;
  for (const group of [row.parentElement.previousElementSibling, row.parentElement]) group?.classList.add("laid-out");
  scrollBy(0, row.getBoundingClientRect().top - (place?.offset ?? document.querySelector("header.top").offsetHeight));
}

function setUpImpactView(root, data, graph, boxOf) {
  history.scrollRestoration = "manual";
  const heading = document.querySelector("h1");
  let shownSearch;
  const subjectInAddress = () => addressWith({ at: null, q: null, open: null, fit: null }).search;

  async function show() {
    shownSearch = subjectInAddress();
    const { node, column, problem } = impactSubject(data);
    const notice = problem && make("p.notice.warn", {}, problem);
    if (node === undefined) {
      root.ariaBusy = false;
      return root.replaceChildren(notice);
    }
    const [kind, name, , columns] = data.nodes[node];
    const view = { data, graph, boxOf, direction: addressValues("direction")[0] === "upstream" ? "upstream" : "downstream" };
    const [box, impact] = [boxOf(boxId(kind, name)), impactOf(data, view.direction, node, column)];
    const items = impact.affected.map((found) => impactItem(view, impact, found));
    const subject = kind === "dashboard" ? box.label : [name, columns[column]].filter(Boolean).join(".");
    const link = kind === "dashboard" ? subject : make("a", { href: box.href }, subject);
    heading.replaceChildren(make("span.muted", {}, `${view.direction === "upstream" ? "Upstream" : "Downstream"} of ${kind === "job" ? "job " : ""}`), link);
    document.title = `${heading.textContent} · ${document.title.split(" · ").at(-1)}`;

    const [controls, filter] = impactControls(columns, column, view.direction, go);
    const notes = [items.some((item) => !item.isCertain) && data.mayDepend, data.omissions].filter(Boolean);
    const [card, summary] = [make("div.card.diagram"), make("p.summary", { role: "status" }, ...impactSummary(items))];
    let list = make("div");
    const marks = box.marks.length ? make("p.about", {}, ...boxBadges(box)) : "";
    root.replaceChildren(marks, notice || "", controls, summary, card, list, ...notes.map((note) => make("p.muted", {}, note)));
    drawImpact(card, view, impact);

    async function fill(place) {
      const [own, matching] = [make("div"), matchingItems(items, filter.value)];
      list.replaceWith((list = own));
      root.ariaBusy = true;
      if (items.length && !matching.length) own.append(make("p.empty", {}, "Nothing in the list matches."));
      await fillImpactList(own, matching, column !== WHOLE);
      if (!own.isConnected) return;
      restoreImpactPlace(place);
      root.ariaBusy = false;
    }
    filter.addEventListener("input", () => {
      setInAddress({ q: filter.value, at: null });
      fill();
    });
    await fill(history.state?.place);
  }

  function go(changes) {
    const focused = document.activeElement.id;
    saveImpactPlace();
    history.pushState(null, "", addressWith({ ...changes, at: null, open: null }));
    show();
    document.getElementById(focused)?.focus({ preventScroll: true });
  }

  addEventListener("popstate", () => subjectInAddress() !== shownSearch && show());
  whenPlaceChanges(() => root.ariaBusy !== "true" && saveImpactPlace());
  return show();
}
