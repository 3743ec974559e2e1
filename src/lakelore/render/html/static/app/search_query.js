// Answers a query in the steps of search/index.py, and with the scores of search/ranking.py.
const MOST_RESULTS = 30;

// Returns the words, then the same with synonyms in their place, and last joined into one.
function phrasingsOf({ synonyms, ranking }, words) {
  const stemsOf = (phrase) => phrase.map(porter2.stem).join(" ");
  const phrasings = [{ words }];
  for (const group of synonyms) {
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
  return words.length > 1 ? [...phrasings, { words: [words.join("")] }] : phrasings;
}

// Returns a function that gives an entry's score for the matched words, or 0.
function scorer({ entries, places, tokens, starts, ranking }, terms, needsEveryWord) {
  const [inName, inValues, inNotes, inParent] = ["name", "values", "notes", "parent"].map((field) => Float64Array.of(0, ...ranking[field]));
  const { name, values, description, labels, parent, place, isColumn } = entries;

  // The last words may be the whole name, as in `silver.orders` and `orders order id`.
  function wholeNameScore(text) {
    const skipped = terms.length - (starts[text + 1] - starts[text]);
    if (skipped < 0 || skipped === terms.length) return 0;
    for (let at = skipped; at < terms.length; at++) if (terms[at].inWords[tokens[starts[text] + at - skipped]] < STEM) return 0;
    return ranking.wholeName / (1 + skipped);
  }

  return (entry) => {
    let total = 0;
    let hasOwnWord = false;
    for (let at = 0; at < terms.length; at++) {
      const { inTexts, inLists } = terms[at];
      const notes = Math.max(inTexts[description[entry]], inLists[labels[entry]]);
      const own = Math.max(inName[inTexts[name[entry]]], inValues[inLists[values[entry]]], inNotes[notes]);
      const best = Math.max(own, inParent[inTexts[parent[entry]]]);
      if (!best && needsEveryWord) return 0;
      hasOwnWord ||= own > 0;
      total += best;
    }
    const isTable = total > 0 && !isColumn[entry] && places[place[entry]][0] === "table";
    // A group's name finds its tables, but a table's name does not find each of its columns.
    return hasOwnWord || isTable ? total + wholeNameScore(name[entry]) + (isTable ? ranking.table : 0) : 0;
  };
}

// Returns how many entries match, and the best of them. Of equal matches, the earlier entry comes first.
function bestMatches(index, words, termOf, needsEveryWord) {
  const phrasings = phrasingsOf(index, words).map((phrasing) => ({ ...phrasing, terms: phrasing.words.map(termOf) }));
  const size = index.entries.name.length;
  const [scores, winners] = [new Float64Array(size), new Uint8Array(size)];
  phrasings.forEach(({ terms }, at) => {
    // A phrasing gains nothing by having more words.
    const factor = at ? index.ranking.rephrased * Math.min(1, words.length / terms.length) : 1;
    const scoreOf = scorer(index, terms, needsEveryWord);
    for (let entry = 0; entry < size; entry++) {
      const score = factor * scoreOf(entry);
      if (score <= scores[entry]) continue;
      scores[entry] = score;
      winners[entry] = at;
    }
  });
  const best = [];
  let total = 0;
  for (let entry = 0; entry < size; entry++) {
    if (!scores[entry]) continue;
    total += 1;
    if (best.length === MOST_RESULTS && scores[entry] <= scores[best.at(-1)]) continue;
    best.splice(best.findLastIndex((other) => scores[other] >= scores[entry]) + 1, 0, entry);
    best.length = Math.min(best.length, MOST_RESULTS);
  }
  return { total, matches: best.map((entry) => ({ entry, ...phrasings[winners[entry]] })) };
}

function searchCatalog(index, query) {
  const typed = searchWords(query).slice(0, index.ranking.maxWords);
  const terms = new Map();
  const termOf = (word) => terms.get(word) ?? terms.set(word, matchWord(index, word)).get(word);
  const asTyped = bestMatches(index, typed, termOf, true);
  if (asTyped.total) return { ...asTyped, corrections: [], hasEveryWord: true };

  const words = typed.map((word) => (termOf(word).inTexts.some((level) => level >= START) ? word : nearestWord(index, word)));
  const corrections = words.map((word, at) => [typed[at], word]).filter(([wrong, right]) => wrong !== right);
  const corrected = corrections.length ? bestMatches(index, words, termOf, true) : asTyped;
  if (corrected.total || words.length < 2) return { ...corrected, corrections, hasEveryWord: true };

  const telling = words.filter((word) => !index.ranking.stopWords.includes(word));
  return { ...bestMatches(index, telling.length ? telling : words, termOf, false), corrections, hasEveryWord: false };
}
