// Answers that the corrections file does not hold yet, and the way back from each.
//
// An answer is { line, entity, title, replaces, before }: a line of the corrections file, its entity
// or "" to withdraw it, the file's earlier line for that mention, and what the file had said.

// Named after the output folder and not the run, so that a rerun finds the answers.
const PREFIX = `tablelink-2-${data.storage}-`;
const pending = new Map();
let storageWorks = true;

// All the entities that the page has met: { id, title, label, types, about }.
const entities = new Map();
const learn = (some) => some.forEach((entity) => entities.set(entity.id, entity));
const entityOf = (id) => entities.get(id) ?? { id, title: id };
const labelOf = (id) => entityOf(id).label ?? entityOf(id).title;
const namesOf = (id) => (id && id !== NIL ? [id, labelOf(id)] : []);

// A row is known by its words where they are unique (pins.row_keys), since it may have moved.
function keyOf({ table_id, row, col, mention, start, row_key, others }) {
  const [whole, words, nth, count] = row_key?.split("-") ?? [];
  const place = row_key ? words || [whole, nth, count] : row;
  const where = row === null ? others.toSorted() : [place, start];
  return JSON.stringify([table_id, col, mention, where]);
}

// Adds what the data leaves out for brevity.
function prepare(part) {
  part.mentions.forEach((mention, at) => {
    const { row, col, start } = mention;
    mention.line ??= {
      table_id: part.table_id,
      row,
      col,
      mention: mention.mention.trim() || null,
      start,
      row_key: start === null ? null : part.row_keys[row],
      others: mention.replaces?.others ?? [],
    };
    Object.assign(mention, { at, key: keyOf(mention.line), given: mention.given ?? "" });
  });
  return part;
}

const answerOf = (mention) => pending.get(mention.key)?.entity ?? mention.given;

function answerTo({ line, replaces, given }, entity) {
  return { line, entity, title: labelOf(entity), replaces, before: given };
}

function hold(key, answer) {
  pending.set(key, answer);
  if (!entities.has(answer.entity)) learn([{ id: answer.entity, title: answer.title }]);
}

// Each answer has its own item, so that two tabs never write over each other's.
function keep(answer) {
  const key = keyOf(answer.line);
  hold(key, answer);
  if (!browserStore.set(PREFIX + key, answer)) storageWorks = false;
}

function forget(key) {
  pending.delete(key);
  browserStore.remove(PREFIX + key);
}

for (const key of browserStore.keys().filter((name) => name.startsWith(PREFIX))) {
  const answer = browserStore.get(key);
  if (answer) hold(key.slice(PREFIX.length), answer);
}

addEventListener("storage", ({ key }) => {
  if (!key?.startsWith(PREFIX)) return;
  const [own, answer] = [key.slice(PREFIX.length), browserStore.get(key)];
  if (answer) hold(own, answer);
  else if (pending.has(own)) source.filed(own, pending.get(own));
  showAnswers();
});

// Each step has a place, and for each of its answers the entity that it took the place of.
const UNDO_KEY = `tablelink-undo-${data.storage}`;
const steps = tabStore.get(UNDO_KEY) ?? [];

function record(changes) {
  changes = changes.filter(({ answer, was }) => answer.entity !== was);
  if (!changes.length) return;
  steps.push({ place: placeOf(view.mention), changes });
  steps.splice(0, steps.length - 200);
  apply(changes.map(({ answer }) => answer));
}

function apply(answers) {
  answers.forEach(keep);
  tabStore.set(UNDO_KEY, steps);
  source.save();
  showAnswers();
}

function give(entity, mentions = [view.mention]) {
  notify("");
  record(mentions.map((one) => ({ answer: answerTo(one, entity), was: answerOf(one) })));
}

async function undo() {
  const step = steps.at(-1);
  if (!step) return notify("There is nothing to undo.");
  await goTo(step.place);
  steps.pop();
  const shown = new Map(view.part?.mentions.map((mention) => [mention.key, mention]));
  const answers = step.changes.flatMap(({ answer, was }) => {
    const mention = shown.get(keyOf(answer.line));
    if (!mention) return answerTo({ ...answer, given: answer.before }, was);
    // What another tab has answered since is not this tab's to undo.
    return answerOf(mention) === answer.entity ? answerTo(mention, was) : [];
  });
  apply(answers);
  const changed = step.changes.length - answers.length;
  const kept = changed ? ` ${counted(changed, "answer")} had changed since, and stayed.` : "";
  notify(`Undid ${counted(answers.length, "answer")}.${kept}`);
}
