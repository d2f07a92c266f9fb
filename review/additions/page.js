"use strict";

const byId = (id) => document.getElementById(id);
const view = { status: "added", relation: "", source: "", start: 0 };

// Strings among the children become text nodes. Nothing in the page is parsed as markup.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.flat().filter(Boolean));
  return made;
}

async function ask(path, options) {
  const response = await fetch(`/additions/${path}`, options);
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.message);
  return answer;
}

// Clicks run in order, and each ends by showing what is now on the disk.
let lastAction = Promise.resolve();
function act(action) {
  lastAction = lastAction
    .then(action)
    .then(show)
    .catch((error) => byId("notice").replaceChildren(error.message));
}

const button = (action, ...children) => element("button", { onclick: () => act(action) }, ...children);
const written = (line) => line.filter(Boolean).join(", ");

async function save(line, rejected, name = written(line)) {
  await ask("rejections", { method: "POST", body: JSON.stringify({ line, rejected }) });
  const text = `${rejected ? "Rejected" : "No longer rejected"}: ${name}. The next populate applies it. `;
  byId("notice").replaceChildren(text, button(() => save(line, !rejected, name), "Undo"));
}

const rejecting = (text, line, name) => line && button(() => save(line, true, name), text);

function group(name, [value, label, count]) {
  const choose = () => Object.assign(view, { [name]: view[name] === value ? "" : value, start: 0 });
  const made = button(choose, element("span", { title: label }, label), element("small", {}, `${count}`));
  made.setAttribute("aria-pressed", view[name] === value);
  return made;
}

function source({ url, table_id, title, header, cells, marked, mention, column_line, site_line }) {
  const isWeb = /^https?:\/\//i.test(url);
  const name = isWeb ? element("a", { href: url, rel: "noreferrer", target: "_blank" }, table_id) : table_id;
  const row = (tag, texts, at) =>
    element("tr", {}, texts.map((text, n) => element(tag, { className: n === at ? "marked" : "" }, text)));
  return element(
    "div",
    { className: "source" },
    element(
      "div",
      { className: "line" },
      element("small", {}, title && `${title} · `, name),
      rejecting("Reject column", column_line),
      rejecting("Reject site", site_line),
    ),
    cells
      ? element("table", {}, header.some(Boolean) && row("th", header), row("td", cells, marked))
      : element("small", {}, `“${mention}” is no longer in the run`),
  );
}

function entry({ words, status, confidence, support, as_of, first_seen, line, property_line, sources }) {
  const [subject, verb, object] = words;
  const about = [
    `${Math.floor(100 * confidence)}%`,
    `${support} page${support === 1 ? "" : "s"}`,
    as_of && `as of ${as_of}`,
    `first seen ${first_seen.slice(0, 10)}`,
    status !== "added" && status,
  ];
  const isOpen = status !== "rejected";
  return element(
    "article",
    { className: status },
    element(
      "div",
      { className: "line" },
      element("h3", {}, element("b", {}, subject), ` ${verb} `, element("b", {}, object)),
      element("small", {}, about.filter(Boolean).join(" · ")),
      isOpen && rejecting("Reject", line, words.join(" ")),
      isOpen && rejecting("Reject property", property_line),
    ),
    sources.map(source),
  );
}

async function show() {
  const page = await ask(`entries?${new URLSearchParams(view)}`);
  if (view.start && view.start >= page.total) {
    view.start = Math.max(view.start - page.size, 0);
    return show();
  }
  for (const name of ["status", "relation", "source"]) {
    byId(name).replaceChildren(...page[name].map((one) => group(name, one)));
  }
  const undo = (line) =>
    button(() => save(line, false), element("span", { title: written(line) }, written(line)), element("small", {}, "undo"));
  byId("lines").replaceChildren(...page.lines.reverse().map(undo));
  byId("entries").replaceChildren(...page.entries.map(entry));
  const end = view.start + page.entries.length;
  byId("count").textContent = page.total ? `${view.start + 1}–${end} of ${page.total}, the least sure first` : "None";
  for (const [id, step, hidden] of [["previous", -1, !view.start], ["next", 1, end >= page.total]]) {
    const turn = () => {
      view.start = Math.max(view.start + step * page.size, 0);
      scrollTo(0, 0);
    };
    Object.assign(byId(id), { hidden, onclick: () => act(turn) });
  }
}

act(() => {});
