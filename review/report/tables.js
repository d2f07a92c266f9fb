// The list of tables, the filters, and moving from mention to mention.

const LISTED = 100;
const PLACE_KEY = `tablelink-place-${data.storage}`;
// A part is a table, or some rows of a very long one.
const view = { list: null, limit: LISTED, asked: 0, part: null, mention: null, visited: [] };
// The places of the open part's mentions that `n` has moved on from.
view.skipped = new Set();

const query = () => plain(byId("search").value).trim();
const threshold = () => byId("threshold").value / 100;
const isOpen = (mention) => mention.confidence < threshold() && !answerOf(mention);
const isNamed = (mention, text) =>
  plain([mention.mention, ...namesOf(answerOf(mention) || mention.answer)].join("\n")).includes(
    text,
  );
const nameOf = (part) =>
  part.span ? `${part.name}, rows ${part.span.map((row) => row + 1).join(" to ")}` : part.name;

// A search narrows a table to the rows that hold the text, unless the table is called so.
function wantedMentions(part) {
  const text = query();
  let wanted = part.mentions;
  if (text && !plain([part.table_id, part.title, part.name].join("\n")).includes(text)) {
    const cells = (at) => part.texts[at].some((cell) => plain(cell).includes(text));
    const rows = new Set(part.rows.filter((_, at) => cells(at)));
    const found = wanted.filter((mention) => rows.has(mention.row) || isNamed(mention, text));
    if (found.length && !part.headings.some((row) => rows.has(row))) wanted = found;
  }
  if (!byId("doubtful").checked) return wanted;
  // What is searched for is shown, however sure it is.
  const isSought = (mention) => text && isNamed(mention, text);
  const doubtful = wanted.filter(
    (one) => one.confidence < threshold() || answerOf(one) || isSought(one),
  );
  return text && !doubtful.length ? wanted : doubtful;
}

// The doubtful mention whose answer would teach most: one that is unsure, above all between NIL and
// an entity, and whose text many others share. A mailed page learns nothing, so it goes in order.
function bestToAsk(mentions) {
  const open = mentions.filter(isOpen);
  if (!data.file) return open[0];
  const nameIn = ({ col, mention }) => `${col} ${plain(mention)}`;
  const alike = Map.groupBy(open, nameIn);
  const taught = new Set(view.part?.mentions.filter(answerOf).map(nameIn));
  const worth = (one) => {
    const scores = one.candidates.map(([, score]) => score);
    const doubt = 1 - one.confidence + Math.min(Math.max(0, ...scores), 1 - sum(scores));
    return doubt * (taught.has(nameIn(one)) ? 0.5 : alike.get(nameIn(one)).length);
  };
  const worths = open.map(worth);
  return open[worths.indexOf(Math.max(...worths))];
}

// Where to start in a table: at what is searched for, and else at what is doubtful.
function firstOf(wanted) {
  const named = query() ? wanted.filter((mention) => isNamed(mention, query())) : [];
  const pool = named.length ? named : wanted;
  return pool.includes(view.mention) ? view.mention : (bestToAsk(pool) ?? pool[0]);
}

function showCounts() {
  const { open, answered } = view.list;
  Object.assign(byId("bar"), { max: answered + open || 1, value: open ? answered : answered || 1 });
  byId("done").textContent = `${number(answered)} answered, ${number(open)} doubtful left`;
}

async function showTables() {
  const asked = ++view.asked;
  const list = await source.list(query(), threshold(), view.limit);
  if (asked !== view.asked) return;
  view.list = list;
  const { absent = [] } = list;
  showCounts();
  showSummary(list.histogram);
  byId("tables-note").textContent = list.note ?? "";
  byId("show-tables").textContent = data.left_out ? `Tables (${data.share})` : "Tables";
  const room = view.limit - list.parts.length;
  const [hidden, leftOut] = [list.matched - list.parts.length, absent.slice(0, Math.max(room, 20))];
  fill(
    byId("tables"),
    !list.parts.length && !absent.length && faint(list.nothing || "Nothing in this run matches."),
    list.parts.map(tableButton),
    leftOut.length > 0 && faint("Left out of this file, and searched by name and header only:"),
    leftOut.map((part) =>
      element(
        "div",
        { className: "absent faint", title: part.table_id },
        element("span", {}, nameOf(part)),
        element("small", {}, `${number(part.open)} doubtful of ${number(part.size)}`),
      ),
    ),
    (hidden > 0 || absent.length > leftOut.length) &&
      button(
        { id: "more" },
        listMore,
        `Show more (${number(hidden || absent.length - leftOut.length)} left)`,
      ),
  );
}

function tableButton(part) {
  const open = async () => {
    byId("show-tables").ariaExpanded = false;
    await openPart(part.key);
    select(firstOf(wantedMentions(view.part)));
  };
  const answered = part.answered ? `, ${number(part.answered)} answered` : "";
  const made = button(
    { title: part.table_id, ariaCurrent: part.key === view.part?.key },
    open,
    element("span", {}, nameOf(part)),
    element("small", {}, `${number(part.open)} doubtful of ${number(part.size)}${answered}`),
  );
  made.dataset.key = part.key;
  return made;
}

function listMore() {
  view.limit *= 3;
  return showTables();
}

async function openPart(key) {
  if (key === view.part?.key) return;
  document.body.ariaBusy = true;
  const part = await source.part(key).finally(() => (document.body.ariaBusy = false));
  leave();
  Object.assign(view, { part, mention: null, skipped: new Set() });
  showGrid();
  await showTables();
  document.querySelector("#tables [aria-current=true]")?.scrollIntoView({ block: "nearest" });
}

// The same mentions, as the server sees them after an answer.
function updatePart(part) {
  if (part.key !== view.part.key) return;
  const changed = part.mentions.filter((mention, at) => {
    const old = view.part.mentions[at];
    const flipped = mention.confidence < threshold() !== old.confidence < threshold();
    return !answerOf(mention) && !answerOf(old) && (mention.answer !== old.answer || flipped);
  });
  const answered = part.mentions.filter(
    (one, at) => answerOf(one) !== answerOf(view.part.mentions[at]),
  );
  Object.assign(view, { part, mention: part.mentions[view.mention?.at] ?? null });
  const news = [
    answered.length && `The answer of ${counted(answered.length, "other cell")} has changed too.`,
    changed.length && `The model has changed its mind on ${counted(changed.length, "other cell")}.`,
  ].filter(Boolean);
  if (news.length) notify(news.join(" "));
  markMentions();
  updateDetail();
}

function showAnswers() {
  markMentions();
  updateDetail();
  showStatus();
  // The server's counts are asked for once it has the answers.
  if (!data.file) showTables();
}

async function filter() {
  const filters = JSON.stringify([query(), threshold(), byId("doubtful").checked]);
  if (filters === view.filters) return;
  view.filters = filters;
  byId("limit").textContent = `${byId("threshold").value}%`;
  await showTables();
  const [first] = view.list.parts;
  if (first && !view.list.parts.some(({ key }) => key === view.part?.key))
    await openPart(first.key);
  const start = firstOf(view.part ? wantedMentions(view.part) : []);
  if (!start || start !== view.mention) select(start);
  showGrid();
  revealMention();
}

function placeOf({ key, at }) {
  return { run: data.run, part: view.part.key, table_id: view.part.table_id, key, at };
}

function leave() {
  if (view.mention) view.visited.push(placeOf(view.mention));
}

function select(mention) {
  if (mention !== view.mention) leave();
  view.mention = mention ?? null;
  if (mention) tabStore.set(PLACE_KEY, placeOf(mention));
  revealMention();
  showDetail();
  showStatus();
}

// Parts are numbered anew in each run, so a place from before a rerun is looked for by its table.
async function goTo(place) {
  let keys = [place.part];
  if (place.run !== data.run || !data.file) {
    const { parts } = await source.list(
      data.file ? plain(place.table_id) : "",
      threshold(),
      LISTED,
    );
    keys = parts.filter(({ table_id }) => table_id === place.table_id).map(({ key }) => key);
    if (keys.includes(place.part)) keys.unshift(place.part);
  }
  for (const key of keys) {
    await openPart(key);
    const alike = view.part.mentions.filter((mention) => mention.key === place.key);
    if (alike.length) return select(alike.find(({ at }) => at === place.at) ?? alike[0]);
  }
  select(view.mention);
}

async function goBack() {
  const place = view.visited.pop();
  if (!place) return;
  const kept = view.visited.length;
  await goTo(place);
  view.visited.length = kept;
  showStatus();
}

// On through this table, then down the list, and last to what was skipped.
async function goToNextDoubtful() {
  notify("");
  if (view.mention) view.skipped.add(view.mention.at);
  const isAhead = ({ at }) => (data.file ? !view.skipped.has(at) : at > (view.mention?.at ?? -1));
  let next = view.part && bestToAsk(wantedMentions(view.part).filter(isAhead));
  const tried = new Set();
  while (!next) {
    const { parts, open_unlisted } = view.list;
    const here = parts.findIndex(({ key }) => key === view.part?.key) + 1;
    const untried = ({ key, open }) => open && !tried.has(key);
    if (!parts.slice(here).some(untried) && open_unlisted) {
      await listMore();
      continue;
    }
    const part = [...parts.slice(here), ...parts.slice(0, here)].find(untried);
    if (!part) break;
    tried.add(part.key);
    await openPart(part.key);
    view.skipped.clear();
    next = bestToAsk(wantedMentions(view.part));
  }
  select(next ?? view.mention);
  if (!next) notify(`No doubtful cell is left${query() ? " in this search" : ""}. ${data.next}`);
}

// To the nearest mention in that direction: along the row, or up or down the column.
function move(rows, cols) {
  const { mention } = view;
  if (!view.part) return;
  const wanted = wantedMentions(view.part);
  if (!mention) return select(wanted[0]);
  const line = wanted.filter(({ col }) => cols || col === mention.col);
  const onward = rows + cols > 0;
  const next = onward
    ? line.find(({ at }) => at > mention.at)
    : line.findLast(({ at }) => at < mention.at);
  if (next) select(next);
}
