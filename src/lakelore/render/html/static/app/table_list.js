const SORTS = ["table", "format", "rows", "columns", "size", "written"];
const LIST_SETTINGS = ["q", "group", "show", "owner", "tag", "sort"];

// Returns null if the figure is not known.
function sortKey(row, position) {
  const cell = row.cells[position];
  if (position < 2) return cell.firstChild.textContent.toLowerCase();
  const value = cell.dataset.value ?? Date.parse(cell.querySelector("time")?.dateTime);
  return Number.isNaN(Number(value)) ? null : Number(value);
}

function sortedRows(rows, position, direction) {
  const keyed = rows.map((row) => [sortKey(row, position), row]);
  keyed.sort(([a], [b]) => (a === null) - (b === null) || direction * ((a > b) - (a < b)));
  return keyed.map(([, row]) => row);
}

function isInView(row, view) {
  if (view === "late") return Boolean(row.querySelector(".badge.late:not([hidden])"));
  return view ? Boolean(row.dataset.views?.split(" ").includes(view)) : true;
}

// Returns a test for the rows that the address asks for.
function rowFilter({ q, group, show, owner, tag }) {
  const words = wordsOf(q);
  const textOf = (row) => (row.folded ??= folded([...row.cells[0].children, row.cells[1]].map((part) => part.textContent).join(" ")));
  const has = (row, selector, text) => !text || all(selector, row).some((part) => part.textContent === text);
  return (row) => (show === "changed" || !row.classList.contains("dropped"))
    && (!group || `${row.dataset.in ?? ""}.`.startsWith(`${group}.`))
    && isInView(row, show) && has(row, ".owner", owner) && has(row, ".tag", tag)
    && words.every((word) => textOf(row).includes(word));
}

// Sets up the overview's list of tables. Its state is kept in the URL, for links and the back button.
function setUpTableList() {
  const table = document.querySelector("table.tables");
  if (!table) return;
  const section = table.closest("section");
  const [input, more, status] = ["input.filter", "button.more", "[role=status]"].map((part) => section.querySelector(part));
  const rows = [...table.tBodies[0].rows];
  const headers = [...table.tHead.rows[0].cells];
  const pageSize = Number(table.dataset.pageSize);
  const setting = (name) => new URLSearchParams(location.search).get(name) ?? "";
  let limit = history.state?.limit ?? pageSize;
  const total = rows.filter((row) => !row.classList.contains("dropped")).length;

  function show() {
    const view = Object.fromEntries(LIST_SETTINGS.map((name) => [name, setting(name)]));
    const { group, sort } = view;
    let matches = rows.filter(rowFilter(view));
    const position = Math.max(0, SORTS.indexOf(sort.replace("-", "")));
    const isDescending = sort.startsWith("-");
    if (sort) matches = sortedRows(matches, position, isDescending ? -1 : 1);
    const visible = matches.slice(0, limit);
    for (const row of visible) row.classList.remove("beyond");
    table.tBodies[0].replaceChildren(...visible);
    refreshAges();

    headers.forEach((header, at) => { header.ariaSort = at !== position ? null : isDescending ? "descending" : "ascending"; });
    for (const choice of all(".choices button", section)) choice.ariaPressed = choice.value === (view.show || "all");
    for (const layer of all("[data-group]", section)) layer.ariaCurrent = layer.dataset.group === group ? "true" : null;
    for (const select of all("select", section)) select.value = view[select.name];
    const amount = matches.length < total ? `${matches.length.toLocaleString("en")} of ${counted(total, "table")}` : counted(matches.length, "table");
    const leave = group && make("button.chip", { title: "Show every group", "data-group": group }, `in ${group.replaceAll("\\.", ".")} ×`);
    status.replaceChildren(amount, leave);
    showNoMatch(section, !matches.length, view.q);
    more.hidden = visible.length === matches.length;
    more.textContent = `Show more (${(matches.length - visible.length).toLocaleString("en")} left)`;
  }

  function change(name, value, record = "pushState") {
    const url = new URL(location);
    if (value) url.searchParams.set(name, value);
    else url.searchParams.delete(name);
    url.hash = section.id; // A copied link then opens at the list.
    history[record](null, "", url);
    limit = pageSize;
    show();
  }

  function restore() {
    input.value = setting("q");
    show();
  }

  headers.forEach((header, at) => {
    const button = make("button", {}, header.textContent);
    header.replaceChildren(button);
    button.addEventListener("click", () => {
      const descends = header.ariaSort ? header.ariaSort === "ascending" : at >= 2;
      change("sort", (descends ? "-" : "") + SORTS[at]);
    });
  });
  section.addEventListener("click", (event) => {
    const [choice, layer] = [event.target.closest(".choices button"), event.target.closest("[data-group]")];
    if (choice) change("show", choice.value === "all" ? "" : choice.value);
    if (layer && !event.ctrlKey && !event.metaKey) {
      event.preventDefault();
      change("group", layer.dataset.group === setting("group") ? "" : layer.dataset.group);
    }
  });
  more.addEventListener("click", () => {
    const firstNew = limit;
    limit *= 3;
    history.replaceState({ ...history.state, limit }, "");
    show();
    table.tBodies[0].rows[firstNew].querySelector("a").focus({ preventScroll: true });
  });
  input.addEventListener("input", () => change("q", input.value, "replaceState"));
  for (const select of all("select", section)) select.addEventListener("change", () => change(select.name, select.value));
  addEventListener("popstate", restore);
  restore();
  if (!location.hash && !isReturning() && LIST_SETTINGS.some(setting)) section.scrollIntoView();
}
