"use strict";
// The scripts of this folder are joined into one, in the order that page_html.py lists them.

const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const NIL = "NIL";

// Strings among the children become text nodes. Nothing in the page is parsed as markup.
function element(tag, { style, ...properties } = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  Object.assign(made.style, style);
  for (const child of children.flat()) if (child) made.append(child);
  return made;
}

// Leaves equal content alone, so that an update in the background cannot swallow a click.
function fill(parent, ...children) {
  const fresh = element("div", {}, ...children);
  if (fresh.innerHTML !== parent.innerHTML) parent.replaceChildren(...fresh.childNodes);
}

const faint = (...text) => element("p", { className: "faint" }, ...text);
const kbd = (key) => element("kbd", {}, key);
const number = (value) => value.toLocaleString("en");
const counted = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
const sum = (values) => values.reduce((total, value) => total + value, 0);
const shortened = (text = "", most) =>
  text.length > most ? `${[...text].slice(0, most).join("")}…` : text;
const notify = (text) => (byId("notice").textContent = text);

function percent(probability) {
  if (probability > 0.99 && probability < 1) return ">99%";
  return probability < 0.005 ? "<1%" : `${Math.round(100 * probability)}%`;
}

// The same as `plain` in search.py.
const LETTERS = new RegExp(`[${Object.keys(data.letters).join("")}]`, "g");
const plain = (text) =>
  text
    .normalize("NFKD")
    .toLowerCase()
    .replace(/\p{Mn}/gu, "")
    .replace(LETTERS, (letter) => data.letters[letter])
    .replace(/ +/g, " ");

// What the user does runs in order, so a key pressed while a table loads is not for the old one.
let lastAction = Promise.resolve();
function act(action) {
  lastAction = lastAction.then(() => action()).catch((error) => notify(error.message));
  return lastAction;
}

function button(properties, action, ...children) {
  return element("button", { ...properties, onclick: () => act(action) }, ...children);
}

function saveAs(name, blob) {
  element("a", { href: URL.createObjectURL(blob), download: name }).click();
}

// A browser may refuse storage, or have it full. Then the page works from memory.
function stored(name) {
  const attempt = (use) => {
    try {
      return use(window[name]);
    } catch {
      return undefined;
    }
  };
  return {
    keys: () => attempt(Object.keys) ?? [],
    get: (key) => attempt((storage) => JSON.parse(storage.getItem(key))),
    set: (key, value) => attempt((storage) => !storage.setItem(key, JSON.stringify(value))),
    remove: (key) => attempt((storage) => storage.removeItem(key)),
  };
}
const [browserStore, tabStore] = ["localStorage", "sessionStorage"].map(stored);
