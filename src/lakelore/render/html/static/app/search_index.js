// The words of everything that can be found. MiniSearch indexes each distinct word once, and each text keeps the
// numbers of its words. As documents of their own, 100,000 columns would take seconds to index.

// How well a word matches. These number the scores of a field in search/ranking.py, from 1.
const [INSIDE, START, STEM, EXACT] = [1, 2, 3, 4];
const CAMEL_HUMP = /(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})/g;
const ANY_WORD = /[\p{L}\p{N}\p{M}]+/gu;
const NOT_ASCII = /[^\0-\x7f]/;
// Unicode gives these letters no plain form.
const PLAIN_LETTERS = { ß: "ss", æ: "ae", œ: "oe", ø: "o", ł: "l", đ: "d", ð: "d", þ: "th", ħ: "h", ı: "i", ς: "σ" };
// Numbers and codes have no plurals, and another digit is no typo.
const CODE = /^\d|\d\d|.{40}/;
const LONGEST_PAUSE_MS = 12;

function searchWords(text) {
  const spaced = /[A-Z]/.test(text) ? text.replace(CAMEL_HUMP, " ") : text;
  if (!NOT_ASCII.test(spaced)) return spaced.toLowerCase().match(/[a-z\d]+/g) ?? [];
  return folded(spaced).normalize().replace(/[ß-ς]/g, (letter) => PLAIN_LETTERS[letter] ?? letter).match(ANY_WORD) ?? [];
}

// Lets the page answer keys and clicks between slices of the work.
async function eachInSlices(items, work) {
  let due = performance.now() + LONGEST_PAUSE_MS;
  for (let at = 0; at < items.length; at++) {
    work(items[at], at);
    if (at % 64 || performance.now() < due) continue;
    // A timer would wait 4 ms each time.
    await new Promise((resume) => {
      const channel = new MessageChannel();
      channel.port1.onmessage = resume;
      channel.port2.postMessage(null);
    });
    due = performance.now() + LONGEST_PAUSE_MS;
  }
}

async function buildSearchIndex(data) {
  const [numbers, words, uses, tokens] = [new Map(), [], [], []];
  // The words of text N are those of `tokens` from starts[N] up to starts[N + 1].
  const starts = new Int32Array(data.texts.length + 1);
  await eachInSlices(data.texts, (text, at) => {
    for (const word of searchWords(text)) {
      let number = numbers.get(word);
      if (number === undefined) numbers.set(word, (number = words.push(word) - 1));
      uses[number] = (uses[number] ?? 0) + 1;
      tokens.push(number);
    }
    starts[at + 1] = tokens.length;
  });
  const dictionary = new MiniSearch({
    fields: ["word"],
    tokenize: (word) => [word],
    processTerm: (word) => [...new Set([word, porter2.stem(word)])],
  });
  await eachInSlices(words, (word, id) => CODE.test(word) || dictionary.add({ id, word }));
  const synonyms = data.synonyms.map((group) => group.map(searchWords).filter((phrase) => phrase.length));
  return { ...data, synonyms, numbers, words, uses, tokens: Int32Array.from(tokens), starts, dictionary };
}

// Returns how well the typed word matches each word, each text and each list of texts.
function matchWord({ words, tokens, starts, lists, dictionary, ranking }, word) {
  const stem = porter2.stem(word);
  // Chinese, Japanese and Thai have no spaces, so a word may start anywhere.
  const inside = NOT_ASCII.test(word) ? START : word.length >= ranking.shortestPart ? INSIDE : 0;
  // `unitprices` finds unit_price, since the words in a row spell what is left of it without its ending.
  const joined = word.slice(0, [...stem].findLastIndex((letter, at) => letter === word[at]) + 1);
  const [inWords, opens] = [new Uint8Array(words.length), new Uint8Array(words.length)];
  for (let at = 0; at < words.length; at++) {
    const other = words[at];
    if (other.length < joined.length) opens[at] = joined.startsWith(other);
    else if (other.includes(word)) inWords[at] = other === word ? EXACT : other.startsWith(word) ? START : inside;
  }
  for (const { id } of dictionary.search(word)) inWords[id] = Math.max(inWords[id], STEM);

  function spellsJoined(from, end) {
    let rest = joined;
    for (let at = from; at < end; at++) {
      const other = words[tokens[at]];
      if (other.startsWith(rest)) return true;
      if (!rest.startsWith(other)) break;
      rest = rest.slice(other.length);
    }
    return false;
  }

  const inTexts = new Uint8Array(starts.length - 1);
  for (let text = 0; text < inTexts.length; text++) {
    let best = 0;
    for (let at = starts[text], end = starts[text + 1]; at < end; at++) {
      const token = tokens[at];
      if (inWords[token] > best) best = inWords[token];
      else if (opens[token] && best < START && inside && spellsJoined(at, end)) best = START;
    }
    inTexts[text] = best;
  }
  const inLists = new Uint8Array(lists.length);
  lists.forEach((list, at) => {
    for (const text of list) if (inTexts[text] > inLists[at]) inLists[at] = inTexts[text];
  });
  return { word, inWords, inTexts, inLists };
}

// Returns the nearest word of the catalog. Of two that are as near, the commoner wins.
function nearestWord({ dictionary, words, uses, ranking }, word) {
  if (word.length < ranking.shortestTypo || CODE.test(word)) return word;
  // MiniSearch counts two swapped letters as two typos.
  const swaps = [...word.slice(1)].map((letter, at) => word.slice(0, at) + letter + word[at] + word.slice(at + 2));
  const search = (query) => dictionary.search(query).sort((a, b) => uses[b.id] - uses[a.id])[0];
  const within = (fuzzy, processTerm) => ({ queries: [word], fuzzy, processTerm });
  const tries = [{ queries: swaps, processTerm: String }, within(1, String), within(1, porter2.stem)];
  if (word.length >= ranking.shortestTwoTypos) tries.push(within(2, String), within(2, porter2.stem));
  const nearest = tries.map(search).find(Boolean);
  return nearest ? words[nearest.id] : word;
}
