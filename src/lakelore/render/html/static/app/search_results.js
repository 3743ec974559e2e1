// Draws a match, and says why it matched.
const VALUES_SHOWN = 3;
const [EXCERPT_LEAD, EXCERPT_LENGTH] = [30, 200];

// Returns the text in pieces, with a `mark` around each word that matched.
function marked({ numbers }, text, terms) {
  const pieces = text.split(/([\p{L}\p{N}\p{M}]+)/u).flatMap((piece) => piece.split(CAMEL_HUMP));
  const words = pieces.map((piece) => searchWords(piece).join(""));
  const hits = words.map((word) => terms.find(({ inWords }) => inWords[numbers.get(word)]));
  const plain = words.join("");
  const spelled = terms.filter((term) => !hits.includes(term) && plain.includes(withoutEnding(term.word)));
  return pieces.flatMap((piece, at) => {
    const [word, hit] = [words[at], hits[at]];
    if (!hit) return word && spelled.some((term) => term.word.includes(word)) ? make("mark", {}, piece) : piece;
    const start = word.length === piece.length && hit.inWords[numbers.get(word)] < STEM ? word.indexOf(hit.word) : -1;
    if (start < 0) return make("mark", {}, piece);
    const end = start + hit.word.length;
    return [piece.slice(0, start), make("mark", {}, piece.slice(start, end)), piece.slice(end)];
  });
}

// Starts a long text shortly before its first match.
function excerpt(index, text, terms) {
  const lower = text.toLowerCase();
  const first = Math.min(...terms.map(({ word }) => lower.indexOf(withoutEnding(word))).filter((at) => at >= 0));
  const start = first > 2 * EXCERPT_LEAD && first < Infinity ? Math.max(text.lastIndexOf(" ", first - EXCERPT_LEAD) + 1, first - 2 * EXCERPT_LEAD) : 0;
  const end = start + EXCERPT_LENGTH;
  return [start && "…", ...marked(index, text.slice(start, end), terms), end < text.length && "…"];
}

// Returns the reasons that the name and the description do not show, each as a list of pieces.
function reasonsFor(index, { entry, terms, reason }) {
  const { entries, lists, texts } = index;
  const levelOf = (text) => Math.max(...terms.map(({ inTexts }) => inTexts[text]));
  const matching = (list, least) => membersOf(lists, list).filter((text) => levelOf(text) >= least).sort((a, b) => levelOf(b) - levelOf(a));
  const values = matching(entries.values[entry], INSIDE).slice(0, VALUES_SHOWN);
  return [
    ...values.map((text) => ["value: ", ...excerpt(index, texts[text], terms)]),
    ...matching(entries.labels[entry], START).map((text) => marked(index, texts[text], terms)),
    ...(reason ? [[reason]] : []),
  ];
}

function resultOption(index, match, position, corrections) {
  const [{ entries, texts, subjects, addresses }, { entry, terms }] = [index, match];
  const [[kind, subjectName], [page, anchor]] = [subjects[entries.subject[entry]], addresses[entries.subject[entry]]];
  const isColumn = entries.kind[entry] === COLUMN_ENTRY;
  const [name, description] = [isColumn ? texts[entries.name[entry]] : subjectName, texts[entries.description[entry]]];
  const fragment = isColumn ? `column-${quoted(name)}` : anchor;
  const reasons = reasonsFor(index, match).map((pieces) => make("span", {}, ...pieces));
  const mistyped = corrections.filter(([, right]) => terms.some(({ word, scores }) => word === right && scores[entry]));
  const title = make(
    "span",
    {},
    make("b", {}, ...marked(index, name, terms)),
    isColumn && " ",
    isColumn && make("i", {}, "in ", ...marked(index, subjectName, terms)),
    anchor && make("em.badge", {}, kind === "term" ? "glossary" : kind),
    entries.deprecated[entry] && make("em.badge.warn", {}, "deprecated"),
    !anchor && markBadge(page),
    ...mistyped.map(([wrong, right]) => make("span.corrected", {}, `${wrong} → ${right}`)),
  );
  return make(
    `a.${isColumn ? "column" : kind}`,
    { href: pageUrl(page) + (fragment && `#${fragment}`), id: `result-${position}`, role: "option", tabindex: -1 },
    title,
    reasons.length && make("small.why", {}, ...reasons),
    description && make("small", {}, ...excerpt(index, description, terms)),
  );
}

function resultStatus({ total, matches, hasEveryWord }) {
  if (!total) return "Nothing matches.";
  const amount = total > matches.length ? `The best ${matches.length} of ${total.toLocaleString("en")}` : counted(total, "result");
  return hasEveryWord ? amount : `Nothing has every word. ${amount} with some of them`;
}
