const ROOT = new URL(".", document.currentScript.src);
const loading = new Map();
window.lakelore = {};

const all = (selector, parent = document) => [...parent.querySelectorAll(selector)];
const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

// Strings among the children become text, never markup.
function make(selector, attributes = {}, ...children) {
  const [name, ...classes] = selector.split(".");
  const isSvg = name === "svg" || name === "path";
  const element = isSvg ? document.createElementNS("http://www.w3.org/2000/svg", name) : document.createElement(name);
  if (classes.length) element.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes)) if (value != null) element.setAttribute(key, value);
  element.append(...children.filter(Boolean));
  return element;
}

// After Back or Forward, the browser restores the scroll position.
const isReturning = () => performance.getEntriesByType("navigation")[0]?.type === "back_forward";

// Runs site/NAME.js once, and resolves to the data that it defines.
function load(name) {
  if (!loading.has(name)) {
    const script = make("script", { src: new URL(`site/${name}.js`, ROOT), charset: "utf-8" });
    loading.set(name, new Promise((resolve, reject) => {
      script.onload = () => resolve(lakelore[name]);
      script.onerror = () => {
        loading.delete(name);
        reject(new Error(`site/${name}.js could not be loaded.`));
      };
    }));
    document.head.append(script);
  }
  return loading.get(name);
}

// Encodes as Python's `quote` does, so that the result matches the ids of a page.
function quoted(text) {
  return encodeURIComponent(text).replace(/[!'()*]/g, (mark) => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`);
}

const pageUrl = (path) => ROOT.href + path.split("/").map(quoted).join("/");

// Removes letter case and accents.
const folded = (text) => (/[^\0-\x7f]/.test(text) ? text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "") : text).toLowerCase();
const wordsOf = (query) => folded(query).split(/\s+/).filter(Boolean);
