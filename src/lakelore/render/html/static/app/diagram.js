const NEIGHBOURS_AT_ONCE = 8;
const DIAGRAMS = {
  relations: { title: "relations", legend: "Arrows point to the parent. Dashed ones are inferred.", edgesOf: relationEdges },
  lineage: { title: "lineage", legend: "Arrows follow the data, and name the job that moved it. Dashed ones are inferred.", edgesOf: lineageEdges },
  job: {
    title: "the job",
    legend: "What the job reads, and what it writes.",
    edgesOf: (graph, _, focus) => jobEdges(graph.jobs.find(([name]) => name === focus)),
  },
};

// Draws all of a small graph, or one step around a box, from where the reader opens more.
function drawDiagram(card, graph, boxOf) {
  const { diagram: kind, focus } = card.dataset;
  const centre = focus && boxId(kind, focus);
  const edges = DIAGRAMS[kind].edgesOf(graph, boxOf, focus);
  const [into, outOf] = ["to", "from"].map((end) => Map.groupBy(edges, (edge) => edge[end]));
  const reset = make("button", {}, "Reset");
  const canvas = diagramCanvas(card, boxOf, { ...DIAGRAMS[kind], key: kind, buttons: [reset] });
  // An address holds no control character, so there a job's box is `job:NAME`.
  const inAddress = (id) => id.replace(JOB, "job:").replace(DASHBOARD, "dashboard:");
  const shown = new Set();

  // What is marked comes first, so that it is never behind a button while a healthy neighbour is drawn.
  function hiddenAround(id) {
    return [[into, "from"], [outOf, "to"]].map(([side, end]) => {
      const hidden = (side.get(id) ?? []).filter((edge) => !shown.has(edge[end]));
      const marked = hidden.filter((edge) => boxOf(edge[end]).marks.length || (edge.job && boxOf(JOB + edge.job).marks.length));
      return [...new Set([...marked, ...hidden].map((edge) => edge[end]))];
    });
  }

  const expand = (id) => hiddenAround(id).flatMap((side) => side.slice(0, NEIGHBOURS_AT_ONCE)).forEach((other) => shown.add(other));

  function nodeFor(id, isFull) {
    const box = boxOf(id);
    const node = boxElement(box, id === centre);
    const more = new Set(hiddenAround(id).flat()).size;
    if (more) {
      const limit = isFull ? { disabled: "", title: "The diagram is too large to grow further" } : {};
      node.append(make("button", { "aria-label": `+${more}: show more around ${box.name}`, ...limit }, `+${more}`));
      node.lastChild.addEventListener("click", () => {
        const url = addressWith({ [kind]: [...addressValues(kind), inAddress(id)] });
        url.hash = card.closest("section").id;
        history.replaceState(history.state, "", url);
        const drawn = draw().get(id);
        (drawn.querySelector("button:enabled") ?? drawn.firstChild).focus();
      });
    }
    return node;
  }

  function draw() {
    shown.clear();
    for (const id of centre ? [centre] : edges.flatMap(({ from, to }) => [from, to])) shown.add(id);
    if (centre) expand(centre);
    for (const opened of addressValues(kind)) expand([...shown].find((id) => inAddress(id) === opened));
    reset.hidden = !addressValues(kind).length;
    const visible = [...shown].flatMap((id) => outOf.get(id) ?? []).filter(({ to }) => shown.has(to));
    const isFull = arrowsOf(visible).length > 2 * MOST_ARROWS;
    const nodes = new Map([...shown].map((id) => [id, nodeFor(id, isFull)]));
    canvas.draw(nodes, visible);
    return nodes;
  }

  function start() {
    const middle = draw().get(centre);
    if (middle) canvas.centreOn(middle);
  }

  reset.addEventListener("click", () => {
    setInAddress({ [kind]: null });
    start();
    canvas.scroller.focus();
  });
  start();
}

// A column's links are those of its table, with the column added.
function linkColumnsToLineage(parent) {
  const links = all("#lineage .follow a");
  for (const place of all("[data-follow]:empty", parent)) {
    const column = new URLSearchParams({ column: place.dataset.follow });
    const [upstream, downstream] = links.map(({ href, text }) => make("a", { href: `${href}&${column}` }, text));
    place.append(upstream, " · ", downstream);
  }
}

async function setUpDiagrams() {
  linkColumnsToLineage(document);
  document.addEventListener("toggle", ({ target }) => linkColumnsToLineage(target), { capture: true });
  const [cards, view, place] = [all("[data-diagram]"), document.getElementById("impact"), history.state?.place];
  if (!cards.length && !view) return;
  const [graph, pages, steps] = await Promise.all([load("graph"), load("tables"), view && load("impact"), load("dagre"), document.fonts.ready]);
  const boxOf = boxDirectory(graph, pages);
  if (view) return setUpImpactView(view, steps, graph, boxOf);
  // Drawing the diagrams can push the fragment's target out of view.
  const target = document.querySelector("section:target");
  const wasInView = target && Math.abs(target.getBoundingClientRect().top) < innerHeight;
  for (const card of cards) drawDiagram(card, graph, boxOf);
  if (place) restorePlace(place);
  else if (wasInView) target.scrollIntoView();
}
