// The open table. Only some rows of a long one are in the document at a time.

const PAGE_ROWS = 150;
const grid = { buttons: new Map(), first: 0, last: PAGE_ROWS, key: null };

function showGrid() {
  const { part } = view;
  grid.buttons.clear();
  if (!part) return fill(byId("about"), faint("There are no mentions to review."));
  const wanted = new Set(wantedMentions(part));
  const rows = new Set([...wanted, view.mention].map((mention) => mention?.row));
  const isFiltered = wanted.size < part.mentions.length;
  const cells = Map.groupBy(part.mentions, ({ row, col }) => `${row} ${col}`);
  const line = (tag, at) => {
    const row = part.rows[at];
    const cell = (col, place) => {
      const mentions = cells.get(`${row} ${col}`) ?? [];
      return element(
        tag,
        {},
        element("div", {}, cellParts(part.texts[at][place], mentions, wanted)),
      );
    };
    const className = part.headings.includes(row) ? "heading" : "";
    const label = element(tag, {}, tag === "td" && String(row + 1));
    return element("tr", { className }, label, part.cols.map(cell));
  };
  const places = [...part.rows.keys()];
  const listed = places.filter(
    (at) => part.rows[at] !== part.header_row && (!isFiltered || rows.has(part.rows[at])),
  );
  const selected = listed.findIndex((at) => part.rows[at] === view.mention?.row);
  const isNew = grid.key !== part.key || grid.first >= listed.length;
  if (isNew || (selected >= 0 && (selected < grid.first || selected >= grid.last))) {
    const first = selected < PAGE_ROWS ? 0 : selected - 20;
    Object.assign(grid, { key: part.key, first, last: first + PAGE_ROWS });
  }
  const header = part.rows.indexOf(part.header_row);
  byId("grid").replaceChildren(
    grid.first ? button({}, () => showMoreRows(-PAGE_ROWS, 0), "Show earlier rows") : "",
    element(
      "table",
      {},
      header >= 0 && element("thead", {}, line("th", header)),
      element(
        "tbody",
        {},
        listed.slice(grid.first, grid.last).map((at) => line("td", at)),
      ),
    ),
    grid.last < listed.length ? button({}, () => showMoreRows(0, PAGE_ROWS), "Show more rows") : "",
  );
  if (isNew) byId("grid").scrollTo(0, 0);
  markMentions();
  showAbout(part);
}

function showAbout(part) {
  const link = { href: part.url, target: "_blank", rel: "noopener noreferrer" };
  const origin = /^https?:\/\//i.test(part.url) ? element("a", link, part.table_id) : part.table_id;
  const shape = `${counted(part.shape[0], "row")}, ${counted(part.shape[1], "column")} · `;
  fill(byId("about"), element("h2", { title: part.title }, nameOf(part)), faint(shape, origin));
}

function showMoreRows(before, after) {
  const { scrollTop, scrollHeight } = byId("grid");
  Object.assign(grid, { first: Math.max(0, grid.first + before), last: grid.last + after });
  showGrid();
  byId("grid").scrollTop = scrollTop + (before ? byId("grid").scrollHeight - scrollHeight : 0);
}

// Offsets count code points. A mention that has no place in the text shown comes after it.
function cellParts(text, mentions, wanted) {
  const characters = [...text];
  const [parts, unplaced] = [[], []];
  let done = 0;
  for (const mention of mentions.toSorted((one, other) => one.start - other.start)) {
    const label = [...mention.mention].slice(0, 300).join("") || "(empty)";
    const made = button(
      { className: wanted.has(mention) ? "mention" : "mention muted" },
      () => select(view.part.mentions[mention.at]),
      element("span", {}, label),
      element("small"),
    );
    grid.buttons.set(mention.at, made);
    if (mention.start === null || mention.start < done || mention.start >= characters.length) {
      unplaced.push(" ", made);
    } else {
      parts.push(characters.slice(done, mention.start).join(""), made);
      done = mention.end;
    }
  }
  return [...parts, characters.slice(done).join(""), ...unplaced];
}

function markMentions() {
  for (const [at, made] of grid.buttons) {
    const mention = view.part.mentions[at];
    const given = answerOf(mention);
    const id = given || mention.answer;
    const title = labelOf(id);
    const marks = {
      answered: given,
      nil: id === NIL,
      doubtful: isOpen(mention),
      unsure: mention.confidence < 0.5,
      updated: mention.updated && !given,
    };
    for (const [name, isOn] of Object.entries(marks)) made.classList.toggle(name, Boolean(isOn));
    made.title = `${title}, ${given ? "answered" : percent(mention.confidence)}`;
    made.ariaCurrent = mention === view.mention;
    made.tabIndex = mention === view.mention ? 0 : -1;
    const says = title !== mention.mention.trim() && (id !== NIL || given) ? title : "";
    if (made.children[1].textContent !== says) made.children[1].textContent = says;
  }
}

function revealMention() {
  if (view.mention && !grid.buttons.has(view.mention.at)) showGrid();
  else markMentions();
  grid.buttons.get(view.mention?.at)?.scrollIntoView({ block: "nearest", inline: "nearest" });
}
