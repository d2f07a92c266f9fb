// A reviewer's answers: an entity's id or "NIL" for each mention, kept in the browser.

const STORAGE_KEY = `tablelink-choices-1-${data.run}`;
const keyOf = (table, mention) =>
  JSON.stringify([table.table_id, mention.row, mention.col, mention.mention]);

const choices = new Map(storedChoices());
let unsaved = false;

function storedChoices() {
  try {
    return JSON.parse(localStorage.getItem(STORAGE_KEY)) ?? [];
  } catch {
    return [];
  }
}

function setChoices(table, mentions, entity) {
  for (const mention of mentions) {
    if (entity) choices.set(keyOf(table, mention), entity);
    else choices.delete(keyOf(table, mention));
  }
  try {
    localStorage.setItem(STORAGE_KEY, JSON.stringify([...choices]));
  } catch {
    unsaved = true;
  }
  showChoiceCount();
}

function showChoiceCount() {
  const earlier = data.corrections.length ? `, and ${number(data.corrections.length)} earlier` : "";
  byId("made").textContent = counted(choices.size, "answer") + earlier;
  byId("download").disabled = !choices.size && !earlier;
}

// An apostrophe keeps a spreadsheet from running the text, and tablelink takes it off again.
function csvField(value) {
  const text = String(value ?? "");
  const guarded = new RegExp(data.formula).test(text) ? `'${text}` : text;
  return typeof value === "number" ? text : `"${guarded.replaceAll('"', '""')}"`;
}

function correctionsCsv() {
  const rows = new Map(data.corrections.map((row) => [JSON.stringify(row.slice(0, 4)), row]));
  for (const [key, entity] of choices) {
    const place = JSON.parse(key);
    // An earlier correction without a mention is for the whole cell, and is replaced too.
    rows.delete(JSON.stringify([...place.slice(0, 3), null]));
    rows.set(key, [...place, entity]);
  }
  const lines = [...rows.values()].map((row) => row.map(csvField).join(",") + "\r\n");
  return "\ufefftable_id,row,col,mention,entity\r\n" + lines.join("");
}

byId("download").onclick = () => {
  const href = URL.createObjectURL(new Blob([correctionsCsv()], { type: "text/csv" }));
  element("a", { href, download: "corrections.csv" }).click();
  unsaved = false;
};
addEventListener("beforeunload", (event) => unsaved && event.preventDefault());
showChoiceCount();
