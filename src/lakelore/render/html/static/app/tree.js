const TREE_PAGE = 150;

// Builds a folder for each part of a name, and for each source if there are several.
function treeOf({ sources, tables }) {
  const folder = (key) => ({ key, folders: new Map(), leaves: [], size: 0, marked: 0, isCurrent: false });
  const top = folder("");
  for (const [name, path, nameParts, source] of tables) {
    const [parts, label] = [nameParts.slice(0, -1), nameParts.at(-1)];
    if (sources.length > 1 && source !== null) parts.unshift(sources[source]);
    let place = top;
    for (const part of parts) {
      if (!place.folders.has(part)) place.folders.set(part, folder(`${place.key}/${part}`));
      place = place.folders.get(part);
      place.size += 1;
      place.marked += markOf(path) ? 1 : 0;
      place.isCurrent ||= path === document.body.dataset.page;
    }
    place.leaves.push([label, path, name]);
  }
  return top;
}

let pageMarks;

// Returns what is wrong with a page's table or job, as `[label, tone, title]`. Call it once the tables are loaded.
function markOf(path) {
  return (pageMarks ??= new Map(lakelore.tables.marks.map(([page, ...mark]) => [page, mark]))).get(path);
}

function markBadge(path) {
  const [label, tone, title] = markOf(path) ?? [];
  return label && make(`em.badge.${tone}`, { title }, label);
}

function treeLink([label, path, title], kind) {
  const current = path === document.body.dataset.page ? "page" : null;
  return make("li", {}, make(`a.${kind}`, { href: pageUrl(path), title, "aria-current": current }, make("span", {}, label), markBadge(path)));
}

// Folders are filled when they are opened, and long ones a page at a time.
function treeList({ folders, leaves }, opensAll, kind = "table") {
  const { compare } = new Intl.Collator("en", { numeric: true });
  const byLabel = ([a], [b]) => compare(a, b);
  const inner = [...folders].sort(byLabel);
  const items = [
    ...inner.map(([label, folder]) => () => treeFolder(label, folder, opensAll, opensAll || inner.length + leaves.length === 1)),
    ...leaves.sort(byLabel).map((leaf) => () => treeLink(leaf, kind)),
  ];
  const list = make("ul");
  const extend = (length) => {
    list.append(...items.splice(0, length).map((item) => item()));
    if (!items.length) return;
    const more = make("li", {}, make("button", {}, `${items.length.toLocaleString("en")} more`));
    more.addEventListener("click", () => {
      extend(TREE_PAGE * 3);
      more.nextSibling.querySelector("a, summary").focus();
      more.remove();
    });
    list.append(more);
  };
  const current = [...inner.map(([, folder]) => folder.isCurrent), ...leaves.map(([, path]) => path === document.body.dataset.page)];
  extend(Math.max(TREE_PAGE, current.indexOf(true) + 10));
  return list;
}

function treeFolder(label, folder, opensAll, isOpen, kind) {
  const marked = folder.marked && make("em.badge.warn", { title: `${counted(folder.marked, "table")} with findings` }, `${folder.marked.toLocaleString("en")} !`);
  const summary = make("summary", { title: label }, make("span", {}, label), marked, make("small", {}, folder.size.toLocaleString("en")));
  const box = make("details", { "data-key": folder.key ?? label }, summary);
  const fill = () => box.children.length === 1 && box.append(treeList(folder, opensAll, kind));
  box.addEventListener("toggle", fill);
  if (history.state?.place?.folders[box.dataset.key] ?? (isOpen || folder.isCurrent)) {
    box.open = true;
    fill();
  }
  return make("li", {}, box);
}

function pipelineFolders({ jobs, datasets }) {
  return [["Jobs", jobs, "job"], ["Outside the lake", datasets, "dataset"]]
    .filter(([, items]) => items.length)
    .map(([label, items, kind]) => {
      const isCurrent = items.some(([, path]) => path === document.body.dataset.page);
      const leaves = items.map(([name, path]) => [kind === "job" ? name : shortName(name), path, name]);
      return treeFolder(label, { folders: new Map(), leaves, size: items.length, isCurrent }, false, items.length <= 8, kind);
    });
}

// Keeps the end of a URI, which tells it from its neighbours.
const shortName = (uri) => uri.replace(/^[\w+]+:\/\//, "").split("/").filter(Boolean).slice(-2).join("/") || uri;

async function setUpTree() {
  const [tree, menu] = [document.getElementById("tree"), document.querySelector("button.menu")];
  const setOpen = (isOpen) => { menu.ariaExpanded = document.body.classList.toggle("browsing", isOpen); };
  menu.addEventListener("click", () => setOpen(menu.ariaExpanded !== "true"));
  addEventListener("keydown", ({ key }) => key === "Escape" && setOpen(false));
  addEventListener("pagehide", () => setOpen(false));

  const data = await load("tables");
  const pipelines = pipelineFolders(data);
  const pages = [treeLink(["Overview", "index.html"], "home"), pipelines.length && treeLink(["Pipelines", "lineage.html"], "flow")];
  if (data.isComplete) pages.push(treeLink(["Personal data", "personal.html"], "lock"));
  tree.append(make("ul", {}, ...pages), make("p", {}, "Tables"), treeList(treeOf(data), data.tables.length <= 40));
  if (pipelines.length) tree.append(make("p", {}, "Tracked"), make("ul", {}, ...pipelines));
  const current = tree.querySelector("[aria-current]");
  if (current && current.offsetTop > tree.clientHeight - 60) tree.scrollTop = current.offsetTop - tree.clientHeight / 2;
}
