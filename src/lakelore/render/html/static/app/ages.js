const UNITS = [["year", 31536000], ["day", 86400], ["hour", 3600], ["minute", 60]];

function ageText(seconds) {
  const [unit, length] = UNITS.find(([, length]) => seconds >= length * 0.95) ?? [];
  return unit ? `${counted(Math.round(seconds / length), unit)} ago` : "just now";
}

// The list of tables takes rows out of the page. Their marks still count.
let dueMarks;

// A page may be read long after it was written, and may stay open.
function refreshAges() {
  for (const time of all("time.age")) {
    const seconds = (Date.now() - Date.parse(time.dateTime)) / 1000;
    time.title ||= time.textContent;
    time.textContent = seconds < -60 ? time.title : ageText(seconds);
  }
  const overdue = (dueMarks ??= all("[data-due]")).filter((mark) => Date.now() > Date.parse(mark.dataset.due));
  for (const mark of overdue) {
    mark.hidden = false;
    mark.title = "A write has fallen due since this catalog was made";
  }
  if (overdue.length) {
    const link = make("a", { href: "?show=late#tables" }, `${overdue.length.toLocaleString("en")} may have become so`);
    document.querySelector("#tile-late small")?.replaceChildren(link);
  }
}

function setUpAges() {
  refreshAges();
  setInterval(refreshAges, 60_000);
}
