// Dagre's result depends on the order of its input, so small diagrams try several.
const LAYOUT_BUDGET = 120;
const MOST_LAYOUTS = 8;

// Layouts run from left to right. A vertical one is computed with x and y swapped, and swapped back when drawn.
const turned = ({ x, y, width, height }, isUpright) => (isUpright ? { x: y, y: x, width: height, height: width } : { x, y, width, height });

function place(element, { x, y, width, height }) {
  element.style.cssText = `left:${x - width / 2}px;top:${y - height / 2}px;width:${width + 1}px`;
}

function laidOut(boxes, lines, attempt) {
  const mixed = (items) => items.map((item, at) => [Math.sin(attempt * (at + 1)), item]).sort(([a], [b]) => a - b).map(([, item]) => item);
  const layout = new dagre.graphlib.Graph();
  layout.setGraph({ rankdir: "LR", nodesep: 18, edgesep: 10, ranksep: 72, marginx: 24, marginy: 24 });
  for (const box of mixed(boxes)) layout.setNode(box.id, { ...box });
  for (const line of mixed(lines)) layout.setEdge(...line.ends, { ...line, labelpos: "c" });
  dagre.layout(layout);
  return layout;
}

// Returns how far the lines climb and fall in total. Crossings and detours both add to it.
function tangle(layout) {
  const climbs = layout.edges().flatMap((link) => {
    const heights = [layout.node(link.v), ...layout.edge(link).points.slice(1, -1), layout.node(link.w)].map(({ y }) => y);
    return heights.slice(1).map((y, at) => Math.abs(y - heights[at]));
  });
  return climbs.reduce((sum, climb) => sum + climb, 0);
}

function bestLayout(nodes, links, isUpright) {
  const measured = (element) => ({ width: element?.offsetWidth ?? 8, height: element?.offsetHeight ?? 8 });
  // Numbered ids replace the names, some of which a plain object would not take as keys.
  const ids = new Map([...nodes.keys()].map((name, at) => [name, `n${at}`]));
  const boxes = [...nodes].map(([name, element]) => ({ id: ids.get(name), element, ...turned(measured(element), isUpright) }));
  // Several links between two nodes share a line, and stack their labels.
  const lines = [...Map.groupBy(links, ({ from, to }) => `${ids.get(from)} ${ids.get(to)}`)].map(([pair, members]) => {
    const sizes = members.map(({ element }) => measured(element));
    const [width, height] = [Math.max(...sizes.map((size) => size.width)), sizes.reduce((sum, size) => sum + size.height, 0)];
    return { ends: pair.split(" "), members, sizes, ...turned({ width, height }, isUpright) };
  });
  const attempts = Math.min(MOST_LAYOUTS, Math.ceil(LAYOUT_BUDGET / Math.max(lines.length, 1)), Math.max(1, lines.length - 2));
  const layouts = Array.from({ length: attempts }, (_, attempt) => laidOut(boxes, lines, attempt));
  const layout = layouts.reduce((best, other) => (tangle(other) < tangle(best) - 1 ? other : best));
  return Object.assign(layout, { isUpright, size: turned(layout.graph(), isUpright) });
}

// Positions the elements of the nodes and labels. The layout is vertical if that saves scrolling sideways.
function arranged(nodes, links, room) {
  let layout = bestLayout(nodes, links, false);
  if (layout.size.width > room) {
    const upright = bestLayout(nodes, links, true);
    if (upright.size.width < layout.size.width) layout = upright;
  }

  // A layer is as wide as its widest member, so that no line bends behind a neighbour.
  const members = [...layout.nodes().map((id) => layout.node(id)), ...layout.edges().map((link) => layout.edge(link))];
  layout.widths = new Map();
  for (const { x, width } of members) layout.widths.set(Math.round(x), Math.max(width, layout.widths.get(Math.round(x)) ?? 0));
  for (const box of layout.nodes().map((id) => layout.node(id))) {
    box.width = layout.widths.get(Math.round(box.x));
    place(box.element, turned(box, layout.isUpright));
  }
  for (const line of layout.edges().map((link) => layout.edge(link))) {
    const { x, y, height } = turned(line, layout.isUpright);
    let top = y - height / 2;
    line.members.forEach(({ element }, at) => {
      if (element) place(element, { ...line.sizes[at], x, y: top + line.sizes[at].height / 2 });
      top += line.sizes[at].height;
    });
  }
  return layout;
}

// Returns the paths of a line and its arrowhead. The line joins the sides of two boxes, and runs level through every
// layer between them.
function route(layout, link) {
  const [from, to] = [layout.node(link.v), layout.node(link.w)];
  const way = Math.sign(to.x - from.x);
  const between = layout.edge(link).points.slice(1, -1).flatMap(({ x, y }) => {
    const reach = (way * (layout.widths.get(Math.round(x)) ?? 0)) / 2;
    return [{ x: x - reach, y }, { x: x + reach, y }];
  });
  const shift = way < 0 ? 12 : 0; // An edge of a cycle runs backwards, a little lower.
  const end = { x: to.x - (way * to.width) / 2, y: to.y + shift };
  const points = [{ x: from.x + (way * from.width) / 2, y: from.y + shift }, ...between, { ...end, x: end.x - way * 7 }];
  const point = (x, y) => (layout.isUpright ? `${y} ${x}` : `${x} ${y}`);
  const bends = points.slice(1).map(({ x, y }, at) => {
    const middle = (points[at].x + x) / 2;
    return `C${point(middle, points[at].y)} ${point(middle, y)} ${point(x, y)}`;
  });
  return [`M${point(points[0].x, points[0].y)}${bends.join("")}`, `M${point(end.x, end.y)}l${point(-way * 8, -4)}l${point(0, 8)}z`];
}
