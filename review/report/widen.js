// Giving a cell's answer to other rows, which the user sees first.

const condition = ([name, value]) =>
  `${/^\d+$/.test(name) && !view.part.header.includes(name) ? `column ${+name + 1}` : name} is ` +
  (value === "(empty)" || !value ? "empty" : `“${shortened(value, 40)}”`);

const cellsOf = ({ row }) => view.part.texts[view.part.rows.indexOf(row)];

function conditionOn(mention, col) {
  const [header, text] = cellBeside(mention, col);
  return condition([header?.trim() || String(col), text.trim()]);
}

// Which rows of a matched file, and of the next one, an answer is for.
function scopeOf(mention) {
  const { holds, scope } = mention;
  if (!scope) return "";
  const every = (conditions) =>
    `every “${shortened(mention.mention, 40)}”` +
    (conditions.length ? ` where ${conditions.slice(0, 4).join(" and ")}` : "") +
    (conditions.length > 4
      ? `, with the same in ${counted(conditions.length - 4, "more column")}`
      : "");
  if (!answerOf(mention))
    return `An answer is for ${every(scope.map((col) => conditionOn(mention, col)))}.`;
  if (pending.has(mention.key) || holds === null) return "";
  if (!holds) return "This answer is for this row only.";
  return `This answer is for ${every(holds.where.map(condition))}: ${counted(holds.rows, "row")} here.`;
}

// Cells of the column with the same text that nobody has answered.
const repeatsOf = ({ col, mention }) =>
  view.part.mentions.filter((one) => one.col === col && one.mention === mention && !answerOf(one));

function listReach({ rows, count }) {
  const line = ({ table = view.part.table_id, row, text, was, entity }) =>
    element(
      "tr",
      {},
      [
        `${table === view.part.table_id ? "" : `${table}, `}${row + 1}`,
        text,
        was === entity
          ? `confirms ${labelOf(was)}`
          : `${labelOf(was)} → ${labelOf(entity ?? "no answer")}`,
      ].map((cell) => element("td", {}, cell)),
    );
  fill(
    byId("reach"),
    element(
      "h3",
      {},
      count ? `This changes ${counted(count, "other row")}` : "No other row here changes",
    ),
    element("table", {}, rows.map(line)),
    count > rows.length && faint(`and ${number(count - rows.length)} more`),
  );
}

// With "", the answer is withdrawn from all the rows that it is for.
async function widen(entity) {
  const { mention, part } = view;
  if (!mention || !answerOf(mention)) return notify("Answer this cell first.");
  entity ??= answerOf(mention);
  const [dialog, confirm] = [byId("widen"), byId("confirm")];
  const every = `every “${shortened(mention.mention, 40)}”`;
  let chosen;
  if (mention.scope) {
    const boxes = (entity ? part.cols : []).filter((col) => col !== mention.col);
    const ticked = () => [...dialog.querySelectorAll("input:checked")].map(({ value }) => +value);
    let asked = 0;
    // Only what has been shown can be confirmed.
    const preview = async () => {
      const [own, widening] = [++asked, { scope: ticked(), widens: true }];
      chosen = null;
      const reach = await source.reach({ ...answerTo(mention, entity), ...widening });
      if (own !== asked) return;
      learn(reach.entities);
      // The server has the run's answers, and the page those of the model as it is now.
      for (const row of reach.rows.filter(({ table }) => table === part.table_id)) {
        const shown = view.part.mentions.find(
          (one) => one.row === row.row && one.col === mention.col,
        );
        if (shown) row.was = answerOf(shown) || shown.answer;
      }
      listReach(reach);
      chosen = () => give(entity, [mention], widening);
    };
    const box = (col) => {
      const input = { type: "checkbox", value: col, checked: mention.scope.includes(col) };
      input.onchange = () => act(preview);
      return element("label", {}, element("input", input), ` ${conditionOn(mention, col)}`);
    };
    const start = `In this file and later ones, use it for ${every}${boxes.length ? " whose row meets the ticked conditions:" : "."}`;
    byId("conditions").replaceChildren(entity ? element("p", {}, start) : "", ...boxes.map(box));
    await preview();
  } else {
    const repeats = repeatsOf(mention);
    if (!repeats.length) return notify("No other cell is waiting for this answer.");
    const shown = (one) => ({ row: one.row, text: shortened(cellsOf(one).join(" · "), 200) });
    const rows = repeats.slice(0, 200).map((one) => ({ ...shown(one), was: one.answer, entity }));
    fill(
      byId("conditions"),
      element("p", {}, `Use it for ${every} in this column that has no answer.`),
    );
    listReach({ rows, count: repeats.length });
    chosen = () => give(entity, repeats);
  }
  byId("widen-title").textContent = entity
    ? labelOf(entity)
    : "Withdraw the answer from all its rows";
  confirm.textContent = entity ? "Use for these rows" : "Withdraw";
  confirm.onclick = () => {
    if (!chosen) return;
    dialog.close();
    act(chosen);
  };
  dialog.showModal();
  confirm.focus();
}
