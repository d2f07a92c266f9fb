// The list of tables, the open table, the filters and the keys.

const PAGE_ROWS = 300;
const view = { table: null, mention: null, rows: PAGE_ROWS, buttons: new Map() };

const nameOf = (table) => table.caption || table.title || table.table_id;
const isDoubtful = (mention) => mention.confidence < byId("threshold").value / 100;
const isFound = (text) => text.toLowerCase().includes(byId("search").value.trim().toLowerCase());

function wantedMentions(table) {
  const isNamed = [table.caption, table.title, table.table_id].some(isFound);
  const onlyDoubtful = byId("doubtful").checked;
  return table.mentions.filter(
    (m) => (isNamed || isFound(m.mention)) && (!onlyDoubtful || isDoubtful(m)),
  );
}

function showTables() {
  const tables = data.tables.filter((table) => wantedMentions(table).length);
  if (!tables.includes(view.table)) Object.assign(view, { table: tables[0], mention: null });
  const all = data.totals.tables ?? 0;
  byId("limit").textContent = `${byId("threshold").value}%`;
  byId("tables-note").textContent =
    tables.length < all ? `${number(tables.length)} of ${number(all)}` : "";
  byId("tables").replaceChildren(
    ...tables.map((table) => {
      const doubts = table.mentions.filter(isDoubtful).length;
      return element(
        "button",
        {
          title: table.table_id,
          ariaCurrent: table === view.table,
          onclick: () => select(table, null),
        },
        element("span", {}, nameOf(table)),
        element(
          "small",
          {},
          `${counted(table.mentions.length, "mention")}, ${number(doubts)} doubtful`,
        ),
      );
    }),
  );
  showTable();
  showSelection();
}

function showTable() {
  const { table } = view;
  view.buttons.clear();
  if (!table) return byId("table").replaceChildren(faint("There is no such table to show."));
  const wanted = new Set(wantedMentions(table));
  const rows = new Set([...wanted].map(({ row }) => row));
  const isFiltered = wanted.size < table.mentions.length;
  const cells = Map.groupBy(table.mentions, ({ row, col }) => `${row} ${col}`);
  const listed = [...table.rows.entries()].filter(
    ([, row]) => !isFiltered || rows.has(row) || table.headings.includes(row),
  );
  const selected = listed.findIndex(([, row]) => row === view.mention?.row);
  if (selected >= view.rows) view.rows = selected + PAGE_ROWS;
  const lines = listed.slice(0, view.rows).map(([at, row]) =>
    element(
      "tr",
      { className: table.headings.includes(row) ? "heading" : "" },
      element("td", {}, String(row)),
      table.cols.map((col, place) =>
        element(
          "td",
          {},
          cellParts(table.texts[at][place], cells.get(`${row} ${col}`) ?? [], wanted),
        ),
      ),
    ),
  );
  const more = element("button", { onclick: showMoreRows }, "Show more rows");
  const origin = /^https?:\/\//i.test(table.url)
    ? element(
        "a",
        { href: table.url, target: "_blank", rel: "noopener noreferrer" },
        table.table_id,
      )
    : table.table_id;
  const cut =
    table.mentions.length < table.size
      ? `; the first ${number(table.mentions.length)} of ${number(table.size)} mentions`
      : "";
  const shape = ` · ${counted(table.shape[0], "row")}, ${counted(table.shape[1], "column")}${cut}`;
  byId("table").replaceChildren(
    element("h2", {}, nameOf(table)),
    faint([origin, shape]),
    element(
      "div",
      { className: "grid" },
      element("table", {}, lines),
      listed.length > view.rows && more,
    ),
  );
}

function showMoreRows() {
  const { scrollTop } = document.querySelector(".grid");
  view.rows += PAGE_ROWS;
  showTable();
  document.querySelector(".grid").scrollTop = scrollTop;
}

// Offsets count code points. A mention that has no place in the text shown comes after it.
function cellParts(text, mentions, wanted) {
  const characters = [...text];
  const [parts, unplaced] = [[], []];
  let done = 0;
  for (const mention of mentions.toSorted((one, other) => one.start - other.start)) {
    const label = [...mention.mention].slice(0, 300).join("") || "(empty)";
    const button = element("button", { onclick: () => select(view.table, mention) }, label);
    button.style.background = shade(mention.confidence);
    button.classList.add("mention");
    button.classList.toggle("nil", mention.answer < 0);
    button.classList.toggle("muted", !wanted.has(mention));
    view.buttons.set(mention, button);
    markButton(mention);
    if (mention.start === null || mention.start < done || mention.start >= characters.length) {
      unplaced.push(" ", button);
    } else {
      parts.push(characters.slice(done, mention.start).join(""), button);
      done = mention.end;
    }
  }
  return [...parts, characters.slice(done).join(""), ...unplaced];
}

function markButton(mention) {
  const button = view.buttons.get(mention);
  if (!button) return;
  const chosen = choices.get(keyOf(view.table, mention));
  const answer = data.entities[mention.candidates[mention.answer]?.[0]]?.title ?? "NIL";
  button.title = chosen ?? `${answer}, ${percent(mention.confidence)}`;
  button.ariaCurrent = mention === view.mention;
  button.classList.toggle("chosen", Boolean(chosen) || mention.given === "correction");
}

function showSelection() {
  if (view.mention) return showDetail(view.table, view.mention, choose);
  byId("detail").replaceChildren(
    faint("Click a shaded cell to see its candidates, and why one won."),
  );
}

function select(table, mention) {
  const earlier = view.mention;
  view.mention = mention;
  if (table !== view.table) Object.assign(view, { table, rows: PAGE_ROWS });
  if (!view.buttons.has(mention)) return showTables();
  [earlier, mention].forEach(markButton);
  showSelection();
}

function choose(entity, mentions = [view.mention]) {
  setChoices(view.table, mentions, entity);
  mentions.forEach(markButton);
  showChoice(view.table, view.mention);
}

function selectNextDoubtful() {
  const all = data.tables.flatMap((table) =>
    wantedMentions(table).map((mention) => [table, mention]),
  );
  const here = view.mention
    ? all.findIndex(([, mention]) => mention === view.mention) + 1
    : all.findIndex(([table]) => table === view.table);
  const next = [...all.slice(here), ...all.slice(0, here)].find(
    ([table, mention]) => isDoubtful(mention) && !choices.has(keyOf(table, mention)),
  );
  if (!next) return;
  select(...next);
  view.buttons.get(view.mention).scrollIntoView({ block: "nearest", inline: "nearest" });
  document.querySelector("#tables [aria-current=true]").scrollIntoView({ block: "nearest" });
}

addEventListener("keydown", ({ key, target, ctrlKey, metaKey, altKey }) => {
  if (ctrlKey || metaKey || altKey || ["text", "search"].includes(target.type)) return;
  if (key === "n") selectNextDoubtful();
  if (!view.mention || !/^\d$/.test(key)) return;
  const entity = key === "0" ? "NIL" : candidatesOf(view.mention)[key - 1]?.id;
  if (entity) choose(entity);
});
for (const id of ["search", "doubtful", "threshold"]) byId(id).oninput = showTables;
byId("next").onclick = selectNextDoubtful;
showTables();
