// Answers a query in the steps of search/index.py, and with the scores of search/ranking.py.
const MOST_RESULTS = 30;
// The numbers of the kinds in model/search.py.
const [TABLE_ENTRY, COLUMN_ENTRY] = [0, 1];

// Returns the words, then the same with synonyms in their place, and last joined into one if the catalog has that.
function phrasingsOf({ phrases, words: vocabulary, ranking }, words) {
  const stemsOf = (phrase) => phrase.map(porter2.stem).join(" ");
  const phrasings = [{ words }];
  for (const group of phrases) {
    for (const { words: phrasing } of [...phrasings]) {
      for (const member of group) {
        const stems = stemsOf(member);
        const start = phrasing.findIndex((_, at) => stemsOf(phrasing.slice(at, at + member.length)) === stems);
        for (const other of start < 0 ? [] : group.filter((each) => each !== member)) {
          if (phrasings.length === ranking.maxPhrasings) break;
          const reason = `${other.join(" ")}, a synonym of ${member.join(" ")}`;
          phrasings.push({ words: phrasing.toSpliced(start, member.length, ...other), reason });
        }
      }
    }
  }
  const [joined, part] = [words.join(""), withoutEnding(words.join(""))];
  return words.length > 1 && vocabulary.some((word) => word.includes(part)) ? [...phrasings, { words: [joined] }] : phrasings;
}

// Returns what the word earns in each entry, and whether the entry has it itself, and not only in its parent's name.
function scoreWord({ entries: { name, values, description, labels, parent }, ranking }, { inTexts, inLists }) {
  const [inName, inValues, inNotes, inParent] = ["name", "values", "notes", "parent"].map((field) => Float32Array.of(0, ...ranking[field]));
  const [scores, isOwn] = [new Float32Array(name.length), new Uint8Array(name.length)];
  for (let entry = 0; entry < name.length; entry++) {
    const ofName = inTexts[name[entry]];
    const ofValues = inLists[values[entry]];
    const ofNotes = Math.max(inTexts[description[entry]], inLists[labels[entry]]);
    const ofParent = inTexts[parent[entry]];
    if (!(ofName || ofValues || ofNotes || ofParent)) continue;
    const own = Math.max(inName[ofName], inValues[ofValues], inNotes[ofNotes]);
    scores[entry] = Math.max(own, inParent[ofParent]);
    isOwn[entry] = own > 0 ? 1 : 0;
  }
  return { scores, isOwn };
}

// The last words may be the whole name, and those before them its folder or its table.
function wholeNameScore({ members, starts }, text, terms) {
  const skipped = terms.length - (starts[text + 1] - starts[text]);
  if (skipped < 0 || skipped === terms.length) return 0;
  for (let at = skipped; at < terms.length; at++) if (terms[at].inWords[members[starts[text] + at - skipped]] < STEM) return 0;
  return 1 / (1 + skipped);
}

function entryScores({ entries: { name, kind }, wordsOfText, ranking }, terms, needsEveryWord) {
  const totals = new Float32Array(name.length);
  for (let entry = 0; entry < totals.length; entry++) {
    let total = 0;
    let hasOwnWord = 0;
    let at = 0;
    for (; at < terms.length && (terms[at].scores[entry] || !needsEveryWord); at++) {
      total += terms[at].scores[entry];
      hasOwnWord |= terms[at].isOwn[entry];
    }
    // A group's name finds its tables, but a table's name does not find each of its columns.
    if (at < terms.length || !total || !(hasOwnWord || kind[entry] === TABLE_ENTRY)) continue;
    totals[entry] = total + ranking.wholeName * wholeNameScore(wordsOfText, name[entry], terms) + (kind[entry] === TABLE_ENTRY ? ranking.table : 0);
  }
  return totals;
}

// Returns how many entries match, and the best of them. Of equal matches, the earlier entry comes first.
function bestMatches(index, words, termOf, needsEveryWord) {
  const matches = new Map();
  const isFound = new Uint8Array(index.entries.name.length);
  let total = 0;
  phrasingsOf(index, words).forEach(({ words: phrasing, reason }, at) => {
    // A phrasing gains nothing by having more words.
    const factor = at ? index.ranking.rephrased * Math.min(1, words.length / phrasing.length) : 1;
    const terms = phrasing.map(termOf);
    const scores = entryScores(index, terms, needsEveryWord);
    total += newlyFound(scores, isFound);
    for (const entry of highest(scores)) {
      const score = factor * scores[entry];
      if (score > (matches.get(entry)?.score ?? 0)) matches.set(entry, { entry, score, terms, reason });
    }
  });
  return { total, matches: [...matches.values()].sort((a, b) => b.score - a.score || a.entry - b.entry).slice(0, MOST_RESULTS) };
}

function newlyFound(scores, isFound) {
  let count = 0;
  for (let entry = 0; entry < scores.length; entry++) if (scores[entry] && !isFound[entry]) count += isFound[entry] = 1;
  return count;
}

function highest(scores) {
  const best = [];
  for (let entry = 0, least = 0; entry < scores.length; entry++) {
    if (scores[entry] <= least) continue;
    let at = best.length;
    while (at && scores[best[at - 1]] < scores[entry]) at -= 1;
    best.splice(at, 0, entry);
    if (best.length > MOST_RESULTS) least = scores[best.pop()];
  }
  return best;
}

// As a query is typed, all but one of its words were in the query before.
let recentTerms = new Map();

function searchCatalog(index, query) {
  const typed = searchWords(query).slice(0, index.ranking.maxWords);
  const earlier = recentTerms;
  recentTerms = new Map();

  function termOf(word) {
    let term = recentTerms.get(word) ?? earlier.get(word);
    if (!term) {
      const matched = matchWord(index, word);
      term = { ...matched, ...scoreWord(index, matched) };
    }
    recentTerms.set(word, term);
    return term;
  }

  const asTyped = bestMatches(index, typed, termOf, true);
  if (asTyped.total) return { ...asTyped, corrections: [], hasEveryWord: true };

  const telling = typed.filter((word) => !index.ranking.stopWords.includes(word));
  const kept = telling.length ? telling : typed;
  const words = kept.map((word) => (termOf(word).scores.some(Boolean) ? word : nearestWord(index, word)));
  const corrections = words.map((word, at) => [kept[at], word]).filter(([wrong, right]) => wrong !== right);
  const withAll = corrections.length || words.length < typed.length ? bestMatches(index, words, termOf, true) : asTyped;
  const hasEveryWord = withAll.total > 0 || words.length < 2;
  return { ...(hasEveryWord ? withAll : bestMatches(index, words, termOf, false)), corrections, hasEveryWord };
}
