// One mention: its candidates with the evidence on each.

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
  ["✗", "differs from", "differs"],
  ["≈", "is close to", "close"],
  ["✓", "agrees with", "agrees"],
];

// The header and text of another cell of a mention's row, or of its column if entities run across.
function cellBeside({ row, col, read }, place) {
  const { across, rows, cols, texts, header } = view.part;
  const cells = texts[rows.indexOf(across ? place : row)];
  if (across) return [cells[0], cells[cols.indexOf(col)]];
  return [header[cols.indexOf(place)], read?.[place] ?? cells[cols.indexOf(place)]];
}

// NaN unless the text is a number, perhaps with a unit, that reads in only one way.
const amountOf = (text) =>
  Number(
    /^(\d+|\d{1,3}(,\d{3})+)(\.\d\d?)?(?= ?[a-z²³/]{0,4}$)/i.exec(text)?.[0].replaceAll(",", ""),
  );

function evidenceOf({ id, name, isExact, facts = [] }, title, mention) {
  const line = (agreement, text) => {
    const [mark, , className] = AGREEMENTS[agreement + 1];
    return element("span", { className: `evidence ${className}` }, element("i", {}, mark), text);
  };
  const named = plain(name ?? "") === plain(title) ? "Has this name" : `Also called “${name}”`;
  const [taught, answered] = mention?.taught ?? [];
  const isSame = plain(answered ?? "") === plain(mention?.mention ?? "");
  return [
    id === taught && line(Number(isSame), `Was the answer for “${shortened(answered, 60)}”`),
    name && (isExact ? line(1, named) : line(0, `Nearest name: “${name}”`)),
    ...facts.map(([place, property, value, agreement]) => {
      const [header, text] = cellBeside(mention, place);
      const cell = `${shortened(header, 30)} “${shortened(text.trim(), 60)}”`;
      const scale = Math.abs(Math.log10(amountOf(text) / amountOf(value)));
      const unit = agreement >= 0 && scale > 0.1 ? ", in another unit" : "";
      const verb = AGREEMENTS[agreement + 1][1];
      const own = value === text.trim() ? `its ${property}` : `${property} “${value}”${unit}`;
      return line(agreement, `${cell.trim()} ${IN_WORDS[property]?.(value) ?? `${verb} ${own}`}`);
    }),
  ];
}

// What the model compares a cell with beside an entity's properties.
const IN_WORDS = {
  __proto__: null,
  name: () => "is one of its names",
  description: (value) => `is in its description: “${value}”`,
  links: (value) => `names “${value}”, which it links to`,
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

function changeIn({ updated }) {
  if (!updated) return "";
  const [id, confidence] = updated;
  return `Without the other answers, the model had ${labelOf(id)}, ${percent(confidence)} sure.`;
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
  // What is being typed stays, though the table has only now loaded.
  if (!byId("finder").contains(document.activeElement)) clearFound();
  byId("detail").scrollTop = 0;
  for (const id of ["heading", "why", "options", "scope", "actions"]) fill(byId(id));
  if (!view.mention) fill(byId("heading"), faint("Pick a shaded cell."));
  updateDetail();
}

function updateDetail() {
  const { mention, part } = view;
  if (!mention) return;
  const [given, candidates] = [answerOf(mention), candidatesOf(mention)];
  const header = part.header[part.cols.indexOf(mention.col)];
  const proposed = `${labelOf(mention.answer)}, ${percent(mention.confidence)} sure`;
  fill(
    byId("heading"),
    element("h2", {}, mention.mention || "(empty)"),
    faint(
      `Row ${mention.row + 1}, column ${header || mention.col + 1}: ${given ? "answered" : proposed}`,
    ),
  );
  const yours =
    given === mention.answer
      ? "The answer confirms the model's."
      : `The answer is ${labelOf(given)}. The model had ${proposed}.`;
  fill(byId("why"), given ? yours : [noteOn(mention), changeIn(mention)].join(" ").trim());
  const nil = { id: NIL, score: mention.answer === NIL ? mention.confidence : null };
  const row = (entity, key) => option(entity, key, () => give(entity.id), mention);
  fill(
    byId("options"),
    candidates.map((entity, at) => row(entity, String(at + 1))),
    row(nil, "0"),
  );
  const repeats = repeatsOf(mention).length;
  const others = mention.scope ? "other rows" : `${counted(repeats, "more cell")} like it`;
  fill(byId("scope"), scopeOf(mention));
  fill(
    byId("actions"),
    given &&
      (mention.scope || repeats > 0) &&
      button({ id: "repeat" }, () => widen(), kbd("a"), ` Use for ${others}…`),
    given && button({ id: "withdraw" }, () => give(""), kbd("x"), " Withdraw"),
    given && mention.holds && button({ id: "withdraw-all" }, () => widen(""), "Withdraw for all…"),
  );
}
