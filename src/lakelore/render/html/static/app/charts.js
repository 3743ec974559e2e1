const CHART = "[data-values]";

// Charts that share an axis take it from an element around them.
const seriesOf = (chart, name) => chart.closest(`[data-${name}]`)?.dataset[name].split("|");

// Works on the text, since a number of JavaScript's cannot hold every digit.
const withSeparators = (text) => text.replace(/^(-?)(\d+)/, (_, sign, digits) => sign + BigInt(digits).toLocaleString("en"));

function binLabel(chart, edges, at) {
  const spelt = (edge) => ("ungrouped" in chart.dataset ? String : withSeparators)(String(edge).replace(/\.0$/, ""));
  let ends = edges.slice(at, at + 2);
  if ("integers" in chart.dataset) {
    const [low, high] = ends.map((edge) => (/^-?\d+$/.test(edge) ? BigInt(edge) : BigInt(Math.ceil(Number(edge)))));
    ends = [low, at === edges.length - 2 ? high : high - 1n].map(spelt);
  } else {
    // A long edge is rounded, to as many digits as it takes to tell it from the other.
    const digits = [4, 6, 9, 12].find((digits) => Number(ends[0]).toPrecision(digits) !== Number(ends[1]).toPrecision(digits));
    ends = ends.map((edge) => {
      const short = digits && edge.length > 12 ? Number(Number(edge).toPrecision(digits + 2)) : edge;
      return String(short).length < edge.replace(/\.?0*$/, "").length ? `≈${spelt(short)}` : spelt(edge);
    });
  }
  const range = [...new Set(ends)].join(" to ");
  return seriesOf(chart, "outliers")?.includes(String(at)) ? `${range} (outliers)` : range;
}

// Returns each value of a chart with its label, and the position of its mark in the window.
function chartMarks(chart) {
  const [values, labels, edges, xs, grid] = ["values", "labels", "edges", "xs", "grid"].map((name) => seriesOf(chart, name));
  const box = chart.getBoundingClientRect();
  const rowsText = (digits) => counted(Number(digits), chart.dataset.unit ?? "row");
  return values.map((value, at) => {
    if (grid) {
      const [left, top, step] = grid.map((length) => (length * box.width) / chart.viewBox.baseVal.width);
      const slot = Number(chart.dataset.slot) + at;
      const label = new Date(Date.parse(chart.dataset.first) + at * 86_400_000).toISOString().slice(0, 10);
      const [x, y] = [box.left + left + Math.floor(slot / 7) * step, box.top + top + (slot % 7) * step];
      return { label, value: rowsText(value), x: x - 1, y: y - 1, width: step - 1, height: step - 1 };
    }
    const frame = { y: box.top, height: box.height };
    if (xs) return { ...frame, label: labels[at], value, x: box.left + (xs[at] * box.width) / 1000 - 1, width: 2 };
    const label = edges ? binLabel(chart, edges, at) : labels[at];
    const width = box.width / values.length;
    return { ...frame, label, value: rowsText(value), x: box.left + at * width, width };
  });
}

function makeChartsFocusable(parent) {
  for (const chart of all(CHART, parent)) chart.tabIndex = 0;
}

// A chart shows its figures on hover, and with the arrow keys.
function setUpCharts() {
  const [tip, cursor] = [make("div.tip", { role: "status", hidden: "" }), make("div.cursor", { hidden: "" })];
  document.querySelector("main").append(cursor, tip);
  let position = -1;

  function show(mark) {
    tip.hidden = cursor.hidden = !mark;
    if (!mark) return;
    tip.replaceChildren(make("b", {}, mark.value), " ", mark.label);
    const left = Math.max(4, Math.min(mark.x + mark.width / 2 - tip.offsetWidth / 2, innerWidth - tip.offsetWidth - 4));
    tip.style.cssText = `left:${left}px;top:${mark.y - tip.offsetHeight - 6}px`;
    cursor.style.cssText = `left:${mark.x}px;top:${mark.y}px;width:${mark.width}px;height:${mark.height}px`;
  }

  function point({ target, clientX, clientY }) {
    const chart = target.closest?.(CHART);
    const distance = (mark) => Math.hypot(mark.x + mark.width / 2 - clientX, mark.y + mark.height / 2 - clientY);
    const nearest = chart && chartMarks(chart).reduce((best, mark) => (distance(mark) < distance(best) ? mark : best));
    show(nearest && (!chart.dataset.grid || distance(nearest) < nearest.width) && nearest);
  }

  makeChartsFocusable(document);
  addEventListener("pointermove", point);
  addEventListener("pointerdown", point);
  addEventListener("scroll", () => show(null), { capture: true, passive: true });
  addEventListener("focusout", () => {
    position = -1;
    show(null);
  });
  addEventListener("keydown", (event) => {
    if (!event.target.matches?.(CHART)) return;
    const steps = event.target.dataset.grid ? { ArrowLeft: -7, ArrowRight: 7, ArrowUp: -1, ArrowDown: 1 } : { ArrowLeft: -1, ArrowRight: 1 };
    if (event.altKey || !(event.key in steps)) return;
    event.preventDefault();
    const marks = chartMarks(event.target);
    position = position < 0 ? 0 : Math.max(0, Math.min(position + steps[event.key], marks.length - 1));
    show(marks[position]);
  });
}
