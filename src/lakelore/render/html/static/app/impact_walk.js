// Walks along the steps that Python has prepared, as `lineage/walk.py` does. No rule of what depends on what is here.
const WHOLE = -1;

// A list of steps has three numbers for each: its node, its column and its way.
function stepsFrom(data, direction, node, column) {
  const [whole = [], any = [], own = []] = data[direction][node];
  const numbers = column === WHOLE ? whole : [...(own[column] ?? []), ...any];
  const steps = [];
  for (let at = 0; at < numbers.length; at += 3) {
    const [how, isCertain, isLast, isFirst, owner] = data.ways[numbers[at + 2]];
    steps.push({ node: numbers[at], column: numbers[at + 1], how, isCertain, isLast, isFirst, owner });
  }
  return steps;
}

// Returns the start, then what is certain and then what is not, each with the nearest first.
function walkFrom(data, direction, node, column) {
  const found = [{ node, column, isCertain: true, distance: 0 }];
  const seen = new Set([`${node} ${column} false`, `${node} ${column} true`]);
  const [certain, doubtful] = [[], []];
  const goOn = (here) => {
    here.steps = stepsFrom(data, direction, here.node, here.column).filter((step) => !(step.isFirst && here.distance));
    for (const levels of [certain, doubtful]) levels[here.distance] ??= [];
    for (const step of here.steps) (here.isCertain && step.isCertain ? certain : doubtful)[here.distance].push([here, step]);
  };
  goOn(found[0]);
  for (const levels of [certain, doubtful]) {
    for (const level of levels) {
      for (const [before, step] of level) {
        const key = `${step.node} ${step.column} ${step.isLast}`;
        if (seen.has(key)) continue;
        seen.add(key);
        found.push({ ...step, before, isCertain: levels === certain, distance: before.distance + 1 });
        if (!step.isLast) goOn(found.at(-1));
      }
    }
  }
  return found;
}

// Returns the columns that any of these nodes' lead to for certain, by their nodes.
function columnsFrom(data, direction, nodes) {
  // One past the last column stands for a column that the lineage does not name.
  const waiting = nodes.flatMap((node) => [...data.nodes[node][3], ""].map((_, column) => ({ node, column })));
  const found = new Map();
  for (const here of waiting) {
    for (const step of stepsFrom(data, direction, here.node, here.column)) {
      if (step.column === WHOLE || !step.isCertain || found.get(step.node)?.has(step.column)) continue;
      if (!found.has(step.node)) found.set(step.node, new Map());
      found.get(step.node).set(step.column, step);
      waiting.push(step);
    }
  }
  return found;
}

// Returns the best way to each node with its columns, and all that the walk passed.
function impactOf(data, direction, node, column) {
  const passed = walkFrom(data, direction, node, column);
  const best = new Map();
  let columns = new Map();
  for (const each of passed.slice(1)) {
    const known = best.get(each.node);
    const isAsGood = known?.isCertain === each.isCertain && known.distance === each.distance;
    if (!known || (isAsGood && known.column !== WHOLE && each.column === WHOLE && !each.isLast)) best.set(each.node, each);
    if (each.column === WHOLE || columns.get(each.node)?.has(each.column)) continue;
    columns.set(each.node, (columns.get(each.node) ?? new Map()).set(each.column, each));
  }
  best.delete(node);
  if (column === WHOLE) {
    const isDataset = ["table", "dataset"].includes(data.nodes[node][0]);
    columns = columnsFrom(data, direction, isDataset ? [node] : passed[0].steps.map((step) => step.node));
    for (const before of [...best.values()]) {
      const steps = [...(columns.get(before.node)?.keys() ?? [])].flatMap((own) => stepsFrom(data, direction, before.node, own));
      for (const step of steps.filter((each) => data.nodes[each.node][0] === "join" && !each.isFirst && !best.has(each.node))) {
        best.set(step.node, { ...step, before, isCertain: before.isCertain, distance: before.distance + 1 });
      }
    }
  }
  const affected = [...best.values()].sort((a, b) => b.isCertain - a.isCertain || a.distance - b.distance);
  return { affected, columns, passed };
}
