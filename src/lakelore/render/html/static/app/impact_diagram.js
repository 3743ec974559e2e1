// Returns the boxes and arrows of what a walk passed, up to so many steps from its start.
function impactDrawing({ data, graph, boxOf, direction }, { affected, passed }, farthest) {
  const idOf = ({ node }) => boxId(data.nodes[node][0], data.nodes[node][1]);
  const isA = (...kinds) => ({ node }) => kinds.includes(data.nodes[node][0]);
  const pointing = (near, far) => (direction === "upstream" ? { from: far, to: near } : { from: near, to: far });
  const near = affected.filter(({ distance }) => distance <= farthest);
  const boxes = new Map([passed[0], ...near.filter(isA("table", "dataset", "dashboard"))].map((each) => [idOf(each), each]));
  if (boxes.size > MOST_BOXES) return null;
  const jobs = new Map(near.filter(isA("job")).map((each) => [data.nodes[each.node][1], each]));
  const logged = Map.groupBy(datasetEdges(graph).filter(({ from, to }) => boxes.has(from) && boxes.has(to)), ({ from }) => from);
  const steps = passed.filter((here) => boxes.has(idOf(here))).flatMap((here) => (here.steps ?? [])
    .filter((step) => step.node !== here.node && boxes.has(idOf(step)) && !isA("job")(step))
    .map((step) => ({ ...pointing(idOf(here), idOf(step)), isCertain: here.isCertain && step.isCertain })));
  const edges = arrowsOf(steps).flatMap((members) => {
    const { from, to } = members[0];
    const isInferred = !members.some((step) => step.isCertain);
    const named = logged.get(from)?.filter((edge) => edge.to === to && (edge.job === null || jobs.has(edge.job))) ?? [];
    const job = [from, to].find((id) => id.startsWith(JOB))?.slice(1);
    return named.length ? named.map((edge) => ({ ...edge, isInferred })) : [{ from, to, job, isInferred }];
  });
  // A job that labels no arrow gets a box.
  for (const { job } of edges) jobs.delete(job);
  for (const [job, each] of jobs) {
    if (!boxes.has(idOf(each.before))) continue;
    boxes.set(idOf(each), each);
    edges.push({ ...pointing(idOf(each.before), idOf(each)), job, isInferred: !each.isCertain });
  }
  return boxes.size <= MOST_BOXES && arrowsOf(edges).length <= MOST_ARROWS ? { boxes, edges } : null;
}

// Draws as many steps from the start as can be read.
function drawImpact(card, view, impact) {
  const { data, boxOf } = view;
  const drawable = impact.affected.filter(({ node }) => !["join", "contract"].includes(data.nodes[node][0]));
  const farthest = drawable.reduce((most, { distance }) => Math.max(most, distance), 0);
  let [drawing, steps] = [null, 0];
  for (let next; steps < farthest && (next = impactDrawing(view, impact, steps + 1)); steps += 1) drawing = next;
  if (!drawing) return card.replaceWith(farthest ? make("p.muted", {}, "There is too much to draw. The list has all of it.") : "");
  const cut = steps < farthest ? `The diagram shows the nearest ${counted(steps, "step")} of ${farthest.toLocaleString("en")}, and the list all. ` : "";
  const canvas = diagramCanvas(card, boxOf, { key: "impact", title: `all that is ${view.direction}`, legend: `${cut}Arrows follow the data. Dashed ones are uncertain.` });
  const [start] = impact.passed;
  const nodes = new Map([...drawing.boxes].map(([id, each]) => {
    const own = each === start ? [start.column] : [...(impact.columns.get(each.node)?.keys() ?? [])];
    const names = start.column === WHOLE ? "" : own.map((column) => data.nodes[each.node][3][column]).join(", ");
    return [id, boxElement(boxOf(id), each === start, names && make("small.reached", { title: names }, names))];
  }));
  canvas.draw(nodes, drawing.edges);
  canvas.centreOn(nodes.values().next().value);
}
