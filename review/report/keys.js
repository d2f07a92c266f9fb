// The keys, the help that lists them, and the start of the page.

function pickNumbered(key) {
  const candidate = view.mention && candidatesOf(view.mention)[key - 1];
  if (candidate) give(candidate.id);
}

function accept() {
  if (view.mention && !answerOf(view.mention)) give(view.mention.answer);
  return goToNextDoubtful();
}

function step(key) {
  const steps = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
  move(...steps[key]);
}

function typeInto(key) {
  const box = byId(key === "e" ? "find" : "search");
  box.focus();
  box.select();
}

const showHelp = () => byId("help").showModal();

// The label, the keys, a word for the foot of the page, the help's text, and the action.
const KEYS = [
  ["1–9", /^[1-9]$/, "pick", "Answer with that candidate", pickNumbered],
  ["0", /^0$/, NIL, "Answer that it is not in the KB", () => give(NIL)],
  ["y", /^y$/, "agree and go on", "Confirm the model's answer and go on", accept],
  ["n", /^n$/, "next", "Go to the next doubtful cell", goToNextDoubtful],
  ["b", /^b$/, "back", "Go back to the cell before", goBack],
  ["u", /^u$/, "undo", "Undo the last answer (also Ctrl+Z)", undo],
  ["x", /^(x|Delete)$/, "withdraw", "Withdraw this cell's answer, whenever given", () => give("")],
  ["a", /^a$/, "use for more", "See which other rows could take this answer", () => widen()],
  ["e", /^e$/, "find entity", "Find another entity by name or id", typeInto],
  ["←↑↓→", /^Arrow/, "move", "Move from mention to mention", step],
  ["/", /^\/$/, "search", "Search the tables; Esc leaves a text box", typeInto],
  ["?", /^\?$/, "help", "Show this help", showHelp],
];

addEventListener("keydown", (event) => {
  const { target, ctrlKey, metaKey, altKey, shiftKey } = event;
  let key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  if (document.querySelector("dialog[open]")) return;
  if (key === "Escape" || (key === "Enter" && target.id === "search")) {
    event.preventDefault();
    byId("show-tables").ariaExpanded = false;
    if (target.id === "search") act(filter);
    return target.blur();
  }
  if (target.type === "search" || (target.type === "range" && key.startsWith("Arrow"))) return;
  if ((ctrlKey || metaKey) && key === "z" && !shiftKey) key = "u";
  else if (ctrlKey || metaKey || altKey) return;
  const action = KEYS.find(([, keys]) => keys.test(key))?.at(-1);
  if (!action) return;
  event.preventDefault();
  // At once, whatever is still loading, or the text that follows would run as shortcuts.
  if (action === typeInto) return typeInto(key);
  // A key that is held down may move, but must not answer cells that nobody has seen.
  if (!event.repeat || action === step) act(() => action(key));
});

for (const [label, , word, help] of KEYS) {
  byId("keys").append(element("span", {}, kbd(label), ` ${word}`));
  byId("all-keys").append(element("dt", {}, kbd(label)), element("dd", {}, help));
}
const buttons = {
  next: goToNextDoubtful,
  back: goBack,
  undo,
  download: source.download,
  "show-help": showHelp,
  "show-summary": () => byId("summary").showModal(),
  "show-tables": () =>
    (byId("show-tables").ariaExpanded = byId("show-tables").ariaExpanded !== "true"),
};
for (const [id, action] of Object.entries(buttons)) byId(id).onclick = () => act(action);
for (const id of ["doubtful", "threshold"]) byId(id).oninput = () => act(filter);
let typing;
byId("search").oninput = () => {
  byId("show-tables").ariaExpanded = Boolean(query());
  clearTimeout(typing);
  typing = setTimeout(() => act(filter), 150);
};
addEventListener("beforeunload", (event) => {
  const { failed, waiting } = source.status();
  if (failed && waiting) event.preventDefault();
});

byId("threshold").value = Math.round(100 * data.sure);
byId("what-next").textContent = data.next;
byId("legend-updated").hidden = !data.file;
byId("download").hidden = data.file && !data.matched;
if (data.matched) byId("download").lastChild.textContent = " corrected file";
byId("additions").hidden = !data.additions;
showRun();
showRejects();
showWarnings(data.warnings);
act(async () => {
  const place = tabStore.get(PLACE_KEY);
  if (place) await goTo(place);
  await filter();
  view.visited.length = 0;
  showStatus();
});
