const SMALLEST_SCALE = 0.72;
// Beyond these, a diagram cannot be read, and its layout takes seconds.
const MOST_BOXES = 40;
const MOST_ARROWS = 100;
const MOST_LABELS = 3;

const arrowsOf = (edges) => [...Map.groupBy(edges, ({ from, to }) => JSON.stringify([from, to])).values()];

function boxElement(box, isCentre, detail) {
  const { kind, name, href, above, label, marks } = box;
  const badges = marks.length && make("span.marks", {}, ...boxBadges(box));
  const link = make(href ? "a" : "span", { href, title: name }, above && make("small", {}, above), " ", make("b", {}, label), detail, badges);
  return make(["div.node", kind, isCentre && "centre", isAlarming(box) && `marked.${marks[0][1]}`].filter(Boolean).join("."), {}, link);
}

// Fills a card with an empty diagram. `key` names it in the address.
function diagramCanvas(card, boxOf, { key, title, legend, buttons = [] }) {
  const canvas = make("div.canvas");
  const frame = make("div.frame", {}, canvas);
  const scroller = make("div.scroll", { tabindex: 0, role: "group", "aria-label": `Diagram of ${title}`, "data-place": key }, frame);
  const zoom = make("button", { "aria-pressed": addressValues("fit").includes(key) }, "Fit");
  card.replaceChildren(scroller, make("div.legend", {}, make("span", {}, legend), make("div.choices", {}, ...buttons, zoom)));
  const hasFailed = ({ job }) => job != null && isAlarming(boxOf(JOB + job));
  let size;

  function labelFor({ label, remark, job }) {
    if (!label) return null;
    const box = job != null && boxOf(JOB + job);
    const name = make(box.href ? "a" : "b", { href: box.href }, label);
    return make("div.label", { title: label }, name, remark && make("small", {}, remark), ...(box ? boxBadges(box) : []));
  }

  // Many jobs may write one table from another. Those that failed are named first.
  function labelled(members) {
    if (members.length <= MOST_LABELS || members[0].job === undefined) return members;
    const named = members.toSorted((a, b) => hasFailed(b) - hasFailed(a)).slice(0, MOST_LABELS - 1);
    const { from, to } = members[0];
    return [...named, { from, to, label: `${members.length - named.length} more jobs`, isInferred: members.every((edge) => edge.isInferred) }];
  }

  function drawArrow(lines, layout, link, nodes) {
    const { members } = layout.edge(link);
    const [line, head] = route(layout, link);
    const paths = [make(members.every((edge) => edge.isInferred) ? "path.inferred" : "path.solid", { d: line }), make("path.head", { d: head })];
    if (members.some(hasFailed)) for (const path of paths) path.classList.add("failed");
    lines.append(...paths);
    const parts = [nodes.get(members[0].from), nodes.get(members[0].to), ...members.map(({ element }) => element)];
    for (const node of parts.filter(Boolean)) {
      for (const [type, isLit] of [["pointerenter", true], ["pointerleave", false], ["focusin", true], ["focusout", false]]) {
        node.addEventListener(type, () => paths.forEach((path) => path.classList.toggle("lit", isLit)));
      }
    }
  }

  // Takes the elements of the boxes by their ids, and the edges among them.
  function draw(nodes, edges) {
    const links = arrowsOf(edges.filter(({ from, to }) => from !== to)).flatMap(labelled).map((edge) => ({ ...edge, element: labelFor(edge) }));
    for (const edge of edges.filter(({ from, to }) => from === to)) {
      nodes.get(edge.from).firstChild.append(make("small.loop", {}, `↻ ${[edge.label, edge.remark].filter(Boolean).join(" · ")}`));
    }
    const lines = make("svg", { "aria-hidden": true });
    canvas.replaceChildren(lines, ...nodes.values(), ...links.map(({ element }) => element).filter(Boolean));
    const layout = arranged(nodes, links, scroller.clientWidth / SMALLEST_SCALE);
    for (const link of layout.edges()) drawArrow(lines, layout, link, nodes);
    size = layout.size;
    fit();
  }

  function fit() {
    const fitting = Math.min(1, scroller.clientWidth / size.width);
    const scale = zoom.ariaPressed === "true" ? fitting : Math.max(SMALLEST_SCALE, fitting);
    zoom.hidden = fitting >= SMALLEST_SCALE;
    canvas.style.cssText = `width:${size.width}px;height:${size.height}px;scale:${scale}`;
    frame.style.cssText = `width:${Math.floor(size.width * scale)}px;height:${size.height * scale}px`;
  }

  function centreOn(node) {
    const [middle, view] = [node.getBoundingClientRect(), scroller.getBoundingClientRect()];
    scroller.scrollBy(middle.x + middle.width / 2 - view.x - view.width / 2, middle.y - view.y - view.height / 2);
  }

  zoom.addEventListener("click", () => {
    zoom.ariaPressed = zoom.ariaPressed !== "true";
    toggleInAddress("fit", key, zoom.ariaPressed === "true");
    fit();
  });
  addEventListener("resize", () => size && card.isConnected && fit());
  return { draw, centreOn, scroller };
}
