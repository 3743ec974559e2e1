// The words of everything that can be found. MiniSearch indexes each distinct word once, and each word keeps the
// numbers of its texts. As documents of their own, 100,000 columns would take seconds to index.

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

// A stem may end in a letter that its word lacks there, as `countri` does.
function withoutEnding(word) {
  const stem = porter2.stem(word);
  return word.startsWith(stem) ? stem : word.slice(0, stem.length - 1);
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

// Lists of numbers, end to end in one array: list N is `members` from starts[N] up to starts[N + 1].
// Returns, in the same form, the lists that hold each number below `size`.
function holders({ members, starts }, size) {
  const ends = new Int32Array(size + 1);
  for (let at = 0; at < members.length; at++) ends[members[at]] += 1;
  for (let at = 1; at <= size; at++) ends[at] += ends[at - 1];
  const lists = new Int32Array(members.length);
  for (let list = 0; list < starts.length - 1; list++) {
    for (let at = starts[list]; at < starts[list + 1]; at++) lists[--ends[members[at]]] = list;
  }
  return { members: lists, starts: ends };
}

const membersOf = ({ members, starts }, list) => members.slice(starts[list], starts[list + 1]);

async function buildSearchIndex({ texts, lists, entries, subjects, addresses, synonyms, ranking }) {
  const [numbers, words, members, starts] = [new Map(), [], [], [0]];
  await eachInSlices(texts, (text) => {
    for (const word of searchWords(text)) {
      let number = numbers.get(word);
      if (number === undefined) numbers.set(word, (number = words.push(word) - 1));
      members.push(number);
    }
    starts.push(members.length);
  });
  const wordsOfText = { members: new Int32Array(members), starts: new Int32Array(starts) };
  const [textsWithWord, listsWithText] = [holders(wordsOfText, words.length), holders(lists, texts.length)];
  const dictionary = new MiniSearch({
    fields: ["word"],
    tokenize: (word) => [word],
    processTerm: (word) => [...new Set([word, porter2.stem(word)])],
  });
  await eachInSlices(words, (word, id) => CODE.test(word) || dictionary.add({ id, word }));
  const phrases = synonyms.map((group) => group.map(searchWords).filter((phrase) => phrase.length));
  return { texts, lists, entries, subjects, addresses, ranking, phrases, numbers, words, dictionary, wordsOfText, textsWithWord, listsWithText };
}

// Returns how well each list matches: as well as the best of its members.
function bestOfMembers(levels, { members, starts }, size) {
  const best = new Uint8Array(size);
  for (let member = 0; member < levels.length; member++) {
    const level = levels[member];
    if (level) for (let at = starts[member]; at < starts[member + 1]; at++) if (level > best[members[at]]) best[members[at]] = level;
  }
  return best;
}

// Yields the texts in which several words in a row spell the word, as unit_price does `unitprices`.
function* textsThatSpell({ numbers, words, wordsOfText: { members, starts }, textsWithWord }, word) {
  const wanted = withoutEnding(word);

  function spells(first, text) {
    for (let from = starts[text]; from < starts[text + 1]; from++) {
      if (members[from] !== first) continue;
      let spelled = words[first].length;
      for (let at = from + 1; at < starts[text + 1]; at++) {
        const next = words[members[at]];
        if (next[0] !== wanted[spelled] || !wanted.startsWith(next.slice(0, wanted.length - spelled), spelled)) break;
        if ((spelled += next.length) >= wanted.length) return true;
      }
    }
    return false;
  }

  for (let length = 1; length < wanted.length; length++) {
    const first = numbers.get(wanted.slice(0, length));
    if (first !== undefined) yield* membersOf(textsWithWord, first).filter((text) => spells(first, text));
  }
}

// Returns how well the typed word matches each word, each text and each list of texts.
function matchWord(index, word) {
  const { words, texts, lists, dictionary, ranking } = index;
  // Chinese, Japanese and Thai have no spaces, so a word may start anywhere.
  const inside = NOT_ASCII.test(word) ? START : word.length >= ranking.shortestPart ? INSIDE : 0;
  const inWords = new Uint8Array(words.length);
  for (let at = 0; at < words.length; at++) {
    const found = words[at].length < word.length ? -1 : words[at].indexOf(word);
    if (found >= 0) inWords[at] = words[at] === word ? EXACT : found ? inside : START;
  }
  for (const { id } of dictionary.search(word)) inWords[id] = Math.max(inWords[id], STEM);
  const inTexts = bestOfMembers(inWords, index.textsWithWord, texts.length);
  if (inside) for (const text of textsThatSpell(index, word)) inTexts[text] = Math.max(inTexts[text], START);
  return { word, inWords, inTexts, inLists: bestOfMembers(inTexts, index.listsWithText, lists.starts.length - 1) };
}

// Returns the nearest word of the catalog. Of two that are as near, one with the same first letter wins, and then the
// commoner.
function nearestWord({ dictionary, words, textsWithWord: { starts }, ranking }, word) {
  if (word.length < ranking.shortestTypo || CODE.test(word)) return word;
  // MiniSearch counts two swapped letters as two typos.
  const swaps = word.slice(1).split("").map((letter, at) => word.slice(0, at) + letter + word[at] + word.slice(at + 2));
  const uses = ({ id }) => starts[id + 1] - starts[id];
  const startsAlike = ({ id }) => words[id][0] === word[0];
  const search = (query) => dictionary.search(query).sort((a, b) => startsAlike(b) - startsAlike(a) || uses(b) - uses(a))[0];
  const within = (fuzzy, processTerm) => ({ queries: [word], fuzzy, processTerm });
  const tries = [{ queries: swaps, processTerm: String }, within(1, String), within(1, porter2.stem)];
  if (word.length >= ranking.shortestTwoTypos) tries.push(within(2, String), within(2, porter2.stem));
  const nearest = tries.reduce((found, query) => found ?? search(query), undefined);
  return nearest ? words[nearest.id] : word;
}
