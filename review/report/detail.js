// One mention: its candidates with the evidence on each, and the search for any other entity.

// Those that the model proposed keep their numbers, whatever is answered.
function candidatesOf(mention) {
  const listed = mention.candidates.map(([id, score, name, isExact, facts]) => ({
    id,
    score,
    name,
    isExact,
    facts,
  }));
  const given = answerOf(mention);
  if (given && given !== NIL && !listed.some(({ id }) => id === given)) listed.push({ id: given });
  return listed;
}

// The mark, the words for it, and its class, for a cell that differs, is close or agrees.
const AGREEMENTS = [
  ["✗", "is not", "differs"],
  ["≈", "is close to", "close"],
  ["✓", "is", "agrees"],
];

// The header and text of another cell of a mention's row, or of its column if entities run across.
function cellBeside({ row, col }, place) {
  const { across, rows, cols, texts, header } = view.part;
  const cells = texts[rows.indexOf(across ? place : row)];
  if (across) return [cells[0], cells[cols.indexOf(col)]];
  return [header[cols.indexOf(place)], cells[cols.indexOf(place)]];
}

// NaN unless the text is a number, perhaps with a unit, that reads in only one way.
const amountOf = (text) =>
  Number(/^(\d+|\d{1,3}(,\d{3})+)(\.\d\d?)?(?= ?[a-z²³/]{0,4}$)/i.exec(text)?.[0].replaceAll(",", ""));

function evidenceOf({ name, isExact, facts = [] }, title, mention) {
  const line = (agreement, text) => {
    const [mark, , className] = AGREEMENTS[agreement + 1];
    return element("span", { className: `evidence ${className}` }, element("i", {}, mark), text);
  };
  const named = plain(name ?? "") === plain(title) ? "Has this name" : `Also called “${name}”`;
  return [
    name && (isExact ? line(1, named) : line(0, `Nearest name: “${name}”`)),
    ...facts.map(([place, property, value, agreement]) => {
      const [header, text] = cellBeside(mention, place);
      const cell = `${shortened(header, 30)} “${shortened(text.trim(), 60)}”`;
      const scale = Math.abs(Math.log10(amountOf(text) / amountOf(value)));
      const unit = agreement >= 0 && scale > 0.1 ? " in another unit" : "";
      const verb = AGREEMENTS[agreement + 1][1];
      const said = IN_WORDS[property]?.(value) ?? `${verb} its ${property}${unit}`;
      const isSaid = property in IN_WORDS || value === text.trim();
      return line(agreement, `${cell.trim()} ${said}${isSaid ? "" : `, “${value}”`}`);
    }),
  ];
}

// What the model compares a cell with beside an entity's properties.
const IN_WORDS = {
  __proto__: null,
  name: () => "is one of its names",
  description: (value) => `is in its description: “${value}”`,
  links: (value) => `names “${value}”, which it links to`,
  "linked from": (value) => `names “${value}”, which links to it`,
};

function noteOn(mention) {
  if (mention.given_by === "code") return "An id or code in the row gives this entity.";
  if (mention.given_by === "hyperlink") return "The cell's hyperlink leads to this entity.";
  if (mention.answer !== NIL) return "";
  const named = candidatesOf(mention).filter(({ isExact }) => isExact);
  if (!named.length) return "No candidate has this name.";
  return named.every(({ facts }) => facts.some((fact) => fact.at(-1) < 0))
    ? "Each candidate with this name differs from the row."
    : "A candidate has this name, but the model finds it likelier that the cell means something else.";
}

function option(candidate, key, choose, mention) {
  const { id, score } = candidate;
  const {
    title,
    types = [],
    about,
  } = id === NIL ? { title: NIL, types: ["not in the KB"] } : entityOf(id);
  const className = id === mention?.answer && !answerOf(mention) ? "option proposed" : "option";
  // Of two candidates with one title, only the id may differ.
  const isTitle = plain(id) === plain(title);
  return button(
    { className, value: id, title: id, ariaPressed: Boolean(mention) && id === answerOf(mention) },
    choose,
    key ? kbd(key) : element("span"),
    element(
      "span",
      {},
      element("b", {}, labelOf(id)),
      " ",
      element("small", {}, [...types, ...(isTitle ? [] : [`id ${id}`])].join(" · ")),
    ),
    element("span", {}, typeof score === "number" && percent(score)),
    evidenceOf(candidate, title, mention),
    about && element("span", { className: "faint" }, about),
  );
}

function showDetail() {
  view.scope = null;
  if (!view.mention) return byId("detail").replaceChildren(faint("Pick a shaded cell."));
  const find = element("input", {
    id: "find",
    type: "search",
    placeholder: "Find another entity by name or id",
    ariaLabel: "Find another entity by name or id",
    autocomplete: "off",
    oninput: () => showFound(find),
    onkeydown: (event) => {
      if (event.isComposing || !["Enter", "ArrowDown"].includes(event.key)) return;
      event.preventDefault();
      event.stopPropagation();
      showFound(find).then(() => byId("found").querySelector("button")?.focus());
    },
  });
  const part = (id) => element("div", { id });
  byId("detail").replaceChildren(
    ...["heading", "why", "options"].map(part),
    find,
    ...["found", "scope", "actions"].map(part),
  );
  byId("detail").scrollTop = 0;
  updateDetail();
}

// Typed text is only ever a search. An answer is an entity that the user then picks.
async function showFound(find) {
  const text = find.value;
  const failed = (error) => ({ found: [], note: `Cannot search: ${error.message}.` });
  const { found, note } = text.trim() ? await source.entities(text).catch(failed) : { found: [] };
  if (find.value !== text || !find.isConnected) return;
  learn(found.filter(({ id }) => !entities.get(id)?.about));
  const pick = (id) => () => {
    choose(id);
    find.value = "";
    find.blur();
    fill(byId("found"));
    byId("detail").scrollTop = 0;
  };
  fill(
    byId("found"),
    found.map(({ id }) => option({ id }, "", pick(id))),
    text.trim() && !found.length && faint("No entity has such a name or id."),
    text.trim() && note && faint(note),
  );
  byId("found").firstChild?.scrollIntoView({ block: "nearest" });
}

function updateDetail() {
  const { mention, part } = view;
  if (!mention || !byId("heading")) return;
  const [given, candidates] = [answerOf(mention), candidatesOf(mention)];
  const header = part.header[part.cols.indexOf(mention.col)];
  const proposed = `${labelOf(mention.answer)}, ${percent(mention.confidence)} sure`;
  fill(
    byId("heading"),
    element("h2", {}, mention.mention || "(empty)"),
    faint(`Row ${mention.row}, column ${header || mention.col}: ${given ? "answered" : proposed}`),
  );
  const yours =
    given === mention.answer
      ? "The answer confirms the model's."
      : `The answer is ${labelOf(given)}. The model had ${proposed}.`;
  fill(byId("why"), given ? yours : noteOn(mention));
  const nil = { id: NIL, score: mention.answer === NIL ? mention.confidence : null };
  const row = (entity, key) => option(entity, key, () => choose(entity.id), mention);
  fill(
    byId("options"),
    candidates.map((entity, at) => row(entity, String(at + 1))),
    row(nil, "0"),
  );
  const repeats = repeatsOf(mention).length;
  fill(
    byId("actions"),
    given &&
      repeats > 0 &&
      button(
        { id: "repeat" },
        repeat,
        kbd("a"),
        ` Use for ${counted(repeats, "more cell")} like it`,
      ),
    given && button({ id: "withdraw" }, () => choose(""), kbd("x"), " Withdraw"),
  );
  showScope(mention, part);
}

function choose(entity) {
  if (!view.mention) return;
  const line = view.scope ?? view.mention.line;
  if (keyOf(line) === view.mention.key || !entity) return give(entity);
  // With other columns it is another line, which takes the place of the one that applied.
  const old = { answer: answerTo(view.mention, ""), was: answerOf(view.mention) };
  Object.assign(view.mention, { line, key: keyOf(line), given: "" });
  record([old, { answer: answerTo(view.mention, entity), was: "" }]);
}

// Cells of the column with the same text that nobody has answered. An answer by value already
// holds for those that it should; the rest differ in a column that tells namesakes apart.
function repeatsOf({ col, mention, key, line }) {
  if (line.row === null) return [];
  const alike = view.part.mentions.filter(
    (other) => other.col === col && other.mention === mention,
  );
  return alike.filter((other) => other.key !== key && !answerOf(other));
}

function repeat() {
  const given = view.mention && answerOf(view.mention);
  if (!given) return notify("Answer this cell first.");
  const repeats = repeatsOf(view.mention);
  if (!repeats.length) return notify("No other cell is waiting for this answer.");
  give(given, repeats);
  notify(`Answered ${counted(repeats.length, "more cell")}. Undo takes them all back.`);
}

// An answer by value holds wherever its mention stands beside the values that are ticked.
function showScope(mention, part) {
  if (mention.line.row !== null) return fill(byId("scope"));
  const cells = part.texts[part.rows.indexOf(mention.row)];
  const offered = part.fields.flatMap((name, at) =>
    name && cells[at].trim() && part.cols[at] !== mention.col ? [[name, cells[at].trim()]] : [],
  );
  const isTicked = ([name]) => (view.scope ?? mention.line).others.some(([own]) => own === name);
  const change = () => {
    const ticked = [...byId("scope").querySelectorAll("input")].map(({ checked }) => checked);
    view.scope = { ...view.mention.line, others: offered.filter((_, at) => ticked[at]) };
    act(() => (answerOf(view.mention) ? choose(answerOf(view.mention)) : updateDetail()));
  };
  const box = (pair) =>
    element(
      "label",
      { className: "faint" },
      element("input", { type: "checkbox", defaultChecked: isTicked(pair), onchange: change }),
      ` ${pair[0]} is ${pair[1]}`,
    );
  const where = offered.some(isTicked) ? " where" : offered.length ? "; or only where" : "";
  fill(
    byId("scope"),
    faint(`An answer holds for every “${mention.mention}”${where}`),
    offered.map(box),
  );
}
