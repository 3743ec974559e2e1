// A box is known by its dataset's name, or by another name after one of these. No dataset's name starts with them.
const JOB = "\0";
const DASHBOARD = "\x01";

const boxId = (kind, name) => ({ job: JOB, dashboard: DASHBOARD }[kind] ?? "") + name;
const impactUrl = (settings) => `${ROOT.href}impact.html?${new URLSearchParams(settings)}`;

// Returns a function that gives a box's kind, names, page and marks.
function boxDirectory(graph, { tables, datasets, jobs }) {
  const known = new Map();
  for (const [name, path] of datasets) known.set(name, { kind: "dataset", path });
  for (const [name, path, parts] of tables) known.set(name, { kind: "table", path, above: parts.slice(0, -1).join("."), label: parts.at(-1) });
  for (const [name, path] of jobs) known.set(JOB + name, { kind: "job", name, path, above: "job", label: name });
  for (const [name, label, above] of graph.dashboards) known.set(DASHBOARD + name, { kind: "dashboard", name, above, label });
  const marks = new Map(graph.marks.map(([kind, name, own]) => [boxId(kind, name), own]));
  return (id) => {
    const box = { kind: "dataset", name: id, marks: marks.get(id) ?? [], ...known.get(id) };
    if (box.kind === "dataset") {
      // Without a path, as in `bigquery://project.data.table`, the name is where the host would be.
      box.above = id.match(/^[\w+]+:\/\/([^/]*(?=\/.))?/)?.[0] ?? "";
      box.label = shortName(id.slice(box.above.length)) || id;
    }
    box.href = box.kind === "dashboard" ? impactUrl({ dashboard: box.name, direction: "upstream" }) : box.path && pageUrl(box.path);
    return box;
  };
}

// A grey mark only informs.
const isAlarming = ({ marks }) => marks.some(([, tone]) => tone !== "plain");
const boxBadges = ({ marks }) => marks.flatMap(([label, tone]) => [" ", make(`em.badge.${tone}`, {}, label)]);

function relationEdges(graph) {
  return graph.relations.map(([from, to, label, remark, isInferred]) => ({ from, to, label, remark, isInferred }));
}

function jobEdges([job, reads, writes]) {
  const box = JOB + job;
  return [...reads.map((from) => ({ from, to: box, job })), ...writes.map((to) => ({ from: box, to, job }))];
}

function datasetEdges(graph) {
  return graph.lineage.map(([from, to, job, isInferred]) => ({ from, to, job, label: job ?? "dbt", remark: isInferred && "inferred", isInferred }));
}

// A job is usually the label of an arrow. A failed one gets a box wherever no arrow would show it.
function lineageEdges(graph, boxOf) {
  const edges = datasetEdges(graph);
  const byJob = Map.groupBy(edges, ({ job }) => job);
  const failed = graph.jobs.filter(([job]) => isAlarming(boxOf(JOB + job))).flatMap(([job, reads, writes]) => {
    const [sources, targets] = ["from", "to"].map((end) => new Set(byJob.get(job)?.map((edge) => edge[end])));
    return jobEdges([job, reads.filter((name) => !sources.has(name)), writes.filter((name) => !targets.has(name))]);
  });
  const dashboards = graph.dashboards.flatMap(([name, , , sources]) => sources.map((from) => ({ from, to: DASHBOARD + name })));
  return [...failed, ...edges, ...dashboards];
}
