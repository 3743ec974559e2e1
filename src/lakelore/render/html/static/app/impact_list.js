const IMPACT_KINDS = { table: "table", dataset: "other dataset", job: "job", dashboard: "dashboard", join: "join", contract: "contract" };
// The browser lays out a group of rows only when it comes into view.
const ROWS_IN_GROUP = 100;
const COLUMNS_IN_ROW = 12;

// Returns what the list says of one thing.
function impactItem({ data, boxOf }, impact, found) {
  const [kind, name, owner, names] = data.nodes[found.node];
  const box = kind === "join" || kind === "contract" ? { marks: [] } : boxOf(boxId(kind, name));
  const columns = [...(impact.columns.get(found.node) ?? [])].sort(([a], [b]) => a - b).map(([at, step]) => ({ ...step, name: names[at] }));
  const [, source, , sourceColumns] = data.nodes[found.before.node];
  const via = found.before.column === WHOLE ? "" : `${source}.${sourceColumns[found.before.column]}`;
  return { ...found, kind, name, box, columns, via, owner: found.owner ?? owner, key: `${kind}:${name}` };
}

function impactColumns({ key, box, columns }, areLinked) {
  const listed = (some) => (areLinked
    ? some.flatMap(({ name, how, isCertain }, at) => [
      at && ", ", make("a", { href: box.href && `${box.href}#column-${quoted(name)}`, title: how }, name), !isCertain && " (maybe)",
    ])
    : [some.map(({ name }) => name).join(", ")]);
  if (columns.length <= COLUMNS_IN_ROW) return make("p.reached", {}, ...listed(columns));
  const summary = make("summary", {}, counted(columns.length, "column"));
  const more = make("details", { open: addressValues("open").includes(key) ? "" : null }, summary, make("p.reached", {}, ...listed(columns)));
  summary.addEventListener("click", () => toggleInAddress("open", key, !more.open));
  return more;
}

function impactRow(item, isOfColumn) {
  const { kind, name, box, how, via, owner, distance } = item;
  const badges = boxBadges({ marks: item.isCertain ? box.marks : [...box.marks, ["may depend", "plain"]] });
  const title = make(box.href ? "a" : "b", { href: box.href }, kind === "dashboard" ? box.label : name);
  const reason = make("small", {}, how, via && !how.includes(via) && ` · via ${via}`);
  const main = make("div", {}, title, ...badges, reason, item.columns.length && impactColumns(item, isOfColumn));
  return make("li", { "data-key": item.key }, main, make("span.owner", {}, owner), make("span.steps", {}, counted(distance, "step")));
}

// Adds the rows a group at a time, and pauses now and then so that the page stays usable. Stops if the list is replaced.
async function fillImpactList(list, items, isOfColumn) {
  const byKind = Map.groupBy(items, ({ kind }) => kind);
  let pausedAt = performance.now();
  for (const [kind, noun] of Object.entries(IMPACT_KINDS).filter(([kind]) => byKind.has(kind))) {
    const own = byKind.get(kind);
    const card = make("div.card.affected");
    list.append(make("h2", {}, counted(own.length, noun)), card);
    for (let at = 0; at < own.length; at += ROWS_IN_GROUP) {
      const rows = own.slice(at, at + ROWS_IN_GROUP).map((item) => impactRow(item, isOfColumn));
      card.append(make("ul", { style: `--rows:${rows.length}` }, ...rows));
      if (performance.now() - pausedAt < 40) continue;
      await new Promise((resume) => setTimeout(resume));
      if (!list.isConnected) return;
      pausedAt = performance.now();
    }
  }
}

function impactSummary(items) {
  const byKind = Map.groupBy(items, ({ kind }) => kind);
  const counts = Object.entries(IMPACT_KINDS).filter(([kind]) => byKind.has(kind)).map(([kind, noun]) => counted(byKind.get(kind).length, noun));
  const marks = Map.groupBy(items.flatMap(({ box }) => box.marks), ([label]) => label.replace(/^[\d,]+ findings?$/, "with findings"));
  const badges = boxBadges({ marks: [...marks].map(([label, own]) => [`${label}: ${own.length.toLocaleString("en")}`, own[0][1]]) });
  return [`${counts.join(", ") || "Nothing that the catalog knows of"}.`, ...badges];
}

function matchingItems(items, query) {
  const words = wordsOf(query);
  const textOf = ({ name, box, owner, columns }) => folded([name, box.label, owner, ...box.marks.map(([label]) => label), ...columns.map((each) => each.name)].join(" "));
  const matches = (text) => words.every((word) => text.includes(word));
  return words.length ? items.filter((item) => matches(textOf(item))) : items;
}
