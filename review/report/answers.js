// Giving answers, and the way back from each.
//
// An answer is { line, entity, title, replaces, before }: a cell as the corrections file names it,
// its entity or "" to withdraw it, the file's earlier line for that cell, and what that had said.

// Named after the output folder and not the run, so that a rerun finds the answers.
const PREFIX = `tablelink-2-${data.storage}-`;
// By the key of their cell: the answers that the corrections file does not hold yet.
const pending = new Map();
let storageWorks = true;

// All the entities that the page has met: { id, title, label, types, about }.
const entities = new Map();
const learn = (some) => some.forEach((entity) => entities.set(entity.id, entity));
const entityOf = (id) => entities.get(id) ?? { id, title: id };
const labelOf = (id) => entityOf(id).label ?? entityOf(id).title;
const namesOf = (id) => (id && id !== NIL ? [id, labelOf(id)] : []);

// A row is known by its words where they are unique (pins.row_keys), since it may have moved.
function keyOf({ table_id, row, col, mention, start, row_key }) {
  const [whole, words, nth, count] = row_key?.split("-") ?? [];
  const place = row_key ? words || [whole, nth, count] : row;
  return JSON.stringify([table_id, col, mention, [place, start]]);
}

// Adds what the data leaves out for brevity.
function prepare(part) {
  part.mentions.forEach((mention, at) => {
    const { row, col, start } = mention;
    const line = {
      table_id: part.table_id,
      row,
      col,
      mention: mention.mention.trim() || null,
      start,
      row_key: start === null ? null : part.row_keys[row],
      others: mention.replaces?.others ?? [],
    };
    Object.assign(mention, { at, line, key: keyOf(line), given: mention.given ?? "" });
  });
  return part;
}

const answerOf = (mention) => pending.get(mention.key)?.entity ?? mention.given;

function answerTo({ line, replaces, given, scope }, entity) {
  return { line, entity, title: labelOf(entity), replaces, before: given, scope };
}

function hold(answer) {
  pending.set(keyOf(answer.line), answer);
  if (!entities.has(answer.entity)) learn([{ id: answer.entity, title: answer.title }]);
}

// Each answer has its own item, so that two tabs never write over each other's.
function store(name, answer) {
  if (!browserStore.set(PREFIX + name, answer)) storageWorks = false;
}

const storedAnswers = () =>
  browserStore
    .keys()
    .filter((item) => item.startsWith(PREFIX) && browserStore.get(item))
    .map((item) => [item.slice(PREFIX.length), browserStore.get(item)]);

// Ids sort in the order in which the answers were given.
const TAB = Math.random().toString(36).slice(2);
let answersGiven = 0;
const newId = () => `${Date.now()}-${String(++answersGiven).padStart(9, "0")}-${TAB}`;

// Each step has a place, and for each of its answers the entity that it took the place of.
const UNDO_KEY = `tablelink-undo-${data.storage}`;
const steps = tabStore.get(UNDO_KEY) ?? [];

function apply(answers) {
  tabStore.set(UNDO_KEY, steps);
  source.take(answers);
  showAnswers();
}

// `widening` has the columns of a matched file in which other rows must be the same.
function give(entity, mentions = [view.mention], widening = null) {
  notify("");
  const changes = mentions
    .filter((one) => one && (widening || answerOf(one) !== entity))
    .map((one) => ({
      answer: { ...answerTo(one, entity), ...widening, id: newId() },
      was: answerOf(one),
    }));
  if (!changes.length) return;
  steps.push({ place: placeOf(view.mention), changes });
  steps.splice(0, steps.length - 200);
  apply(changes.map(({ answer }) => answer));
}

async function undo() {
  const step = steps.at(-1);
  if (!step) return notify("There is nothing to undo.");
  // Without its table, as when the server is away, the answer is undone all the same.
  await goTo(step.place).catch(() => {});
  steps.pop();
  const shown = new Map(view.part?.mentions.map((mention) => [mention.key, mention]));
  const answers = step.changes.flatMap(({ answer, was }) => {
    const mention = shown.get(keyOf(answer.line));
    // What another tab has answered since is not this tab's to undo.
    if (mention && answerOf(mention) !== answer.entity) return [];
    const cell = mention ?? { ...answer, given: answer.before };
    return { ...answerTo(cell, was), id: newId(), undoes: answer.id };
  });
  apply(answers);
  const changed = step.changes.length - answers.length;
  const kept = changed ? ` ${counted(changed, "answer")} had changed since, and stayed.` : "";
  notify(`Undid ${counted(answers.length, "answer")}.${kept}`);
}
