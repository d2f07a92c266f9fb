// The source of a report that is one file: its own data, and the browser's storage.

learn(data.entities);
const mentionsByKey = new Map();
for (const part of data.parts.map(prepare)) {
  for (const mention of part.mentions) mentionsByKey.set(mention.key, mention);
}

// An answer has the time at which it was last `downloaded`, and the entity that was `sent` then.
const isNews = ([key, { entity }]) => entity !== mentionsByKey.get(key)?.given;
const isWaiting = ([key, { entity, sent }]) => entity !== (sent ?? mentionsByKey.get(key)?.given);
const isSent = () => [...pending.values()].some(({ downloaded }) => downloaded);
const notDownloaded = () => [...pending].filter(isWaiting);

function keep(answer) {
  const key = keyOf(answer.line);
  const { sent, downloaded } = pending.get(key) ?? {};
  hold({ sent, downloaded, ...answer });
  store(key, pending.get(key));
}

for (const [key, answer] of storedAnswers()) {
  const { entity, before, downloaded, sent = downloaded && entity } = answer;
  const given = mentionsByKey.get(key)?.given ?? before;
  // Once a download has gone into the corrections file, that file's answer holds.
  const isFiled = downloaded < data.written && given !== before && (given || !sent);
  if (isFiled && sent === entity) browserStore.remove(PREFIX + key);
  else hold({ ...answer, sent });
}

addEventListener("storage", ({ key }) => {
  const answer = key?.startsWith(PREFIX) && browserStore.get(key);
  if (!answer) return;
  hold(answer);
  showAnswers();
});

// Version 0.1 kept all of a run's answers in one item.
const OLD_KEY = `tablelink-choices-1-${data.run}`;
for (const [place, entity] of browserStore.get(OLD_KEY) ?? []) {
  const [table_id, row, col, mention] = JSON.parse(place);
  const found = data.parts
    .flatMap((part) => (part.table_id === table_id ? part.mentions : []))
    .find((one) => one.row === row && one.col === col && one.mention === mention);
  keep(answerTo(found ?? { line: { table_id, row, col, mention, others: [] }, given: "" }, entity));
}
if (storageWorks) browserStore.remove(OLD_KEY);

// An apostrophe keeps a spreadsheet from running the text, and tablelink takes it off again.
function csvField(value) {
  const text = String(value ?? "");
  return `"${(new RegExp(data.formula).test(text) ? `'${text}` : text).replaceAll('"', '""')}"`;
}

// The same as `cell_edit` in answer_file.py.
function correctionsCsv() {
  const lines = new Map(data.corrections.map((line) => [JSON.stringify(line), line]));
  const hasValues = data.corrections.some(({ row }) => row === null);
  for (const [key, { line, entity }] of [...pending].filter(isNews)) {
    lines.delete(JSON.stringify(mentionsByKey.get(key)?.replaces));
    if (entity || hasValues) lines.set(key, { ...line, entity });
  }
  const all = [...lines.values()];
  const others = [...new Set(all.flatMap((line) => line.others.map(([name]) => name)))];
  const rows = all.map((line) => [
    ...data.fields.map((field) => line[field]),
    ...others.map((name) => new Map(line.others).get(name)),
  ]);
  const text = [[...data.fields, ...others], ...rows].map((row) => row.map(csvField).join(","));
  return `\ufeff${text.join("\r\n")}\r\n`;
}

function textOf(part) {
  const answers = part.mentions.flatMap(({ answer, given }) => [answer, given]).flatMap(namesOf);
  return plain([part.table_id, part.title, part.name, ...part.texts.flat(), ...answers].join("\n"));
}

// Each word follows a space.
const wordsOf = (text) =>
  ` ${plain(text)
    .replace(/[^\p{L}\p{N}]+/gu, " ")
    .trim()}`;

let names;
function findEntities(text) {
  names ??= [
    ...data.entities,
    ...data.names.map(([id, title = id.replaceAll("_", " "), about]) => ({ id, title, about })),
  ].map((entity) => {
    const { id, title, label = "", types = [], about = "" } = entity;
    const said = [label, ...types, about].join(" ");
    return { entity, title: wordsOf(title), name: wordsOf(`${title} ${id}`), said: wordsOf(said) };
  });
  const words = wordsOf(text).match(/ \S+/g) ?? [];
  const tests = [
    ({ entity }) => entity.id === text.trim(),
    ({ title }) => title === wordsOf(text),
    ({ name }) => words.every((word) => name.includes(word)),
    ({ name, said }) =>
      name.includes(words[0]) && words.every((word) => (name + said).includes(word)),
  ];
  const found = tests.slice(0, words.length ? 4 : 1).flatMap((test) => names.filter(test));
  return [...new Set(found.map(({ entity }) => entity))];
}

function countConfidences() {
  const counts = structuredClone(data.histogram);
  for (const mention of data.parts.flatMap(({ mentions }) => mentions)) {
    const [given, bins] = [answerOf(mention), counts[0].length];
    const bin = given ? bins : Math.floor((Math.round(1000 * mention.confidence) * bins) / 1000);
    counts[Number((given || mention.answer) === NIL)][Math.min(bin, bins - 1)] += 1;
  }
  return counts;
}

const source = {
  async list(query) {
    const { parts } = data;
    for (const part of parts) {
      part.open = part.mentions.filter(isOpen).length;
      part.answered = part.mentions.filter(answerOf).length;
    }
    const hasQuery = (part) =>
      (part.text ??= textOf(part)).includes(query) ||
      part.mentions.some((mention) => pending.has(mention.key) && isNamed(mention, query));
    const found = parts.filter((part) => !query || hasQuery(part));
    const absent = data.absent.filter((part) =>
      (part.text ??= plain([part.table_id, part.name, part.header].join("\n"))).includes(query),
    );
    const unseen = [...pending].filter(([key, { entity }]) => entity && !mentionsByKey.has(key));
    const notes = [
      data.left_out,
      unseen.length &&
        `Your downloads also hold ${counted(unseen.length, "answer")} for cells not shown here.`,
    ];
    return {
      parts: found,
      matched: found.length,
      absent,
      open: sum(parts.map(({ open }) => open)),
      answered: sum(parts.map(({ answered }) => answered)),
      histogram: countConfidences(),
      note: notes.filter(Boolean).join(" "),
      nothing: data.left_out
        ? "Nothing in this file matches. The cells of the tables left out were not searched."
        : "",
    };
  },

  part: async (key) => data.parts.find((part) => part.key === key),

  async entities(text, limit) {
    const found = findEntities(text);
    return { found: found.slice(0, limit), more: found.length > limit, note: data.names_note };
  },

  take: (answers) => answers.forEach(keep),

  status() {
    const waiting = notDownloaded().length;
    if (!waiting) return { text: isSent() ? "All answers are downloaded" : "" };
    const answers = counted(waiting, "answer");
    if (storageWorks) return { text: `${answers} to download` };
    return { text: `This browser cannot keep ${answers}: download now`, failed: true, waiting };
  },

  download() {
    saveAs("corrections.csv", new Blob([correctionsCsv()], { type: "text/csv" }));
    for (const [, one] of notDownloaded())
      keep({ ...one, sent: one.entity, downloaded: Date.now() });
    showAnswers();
  },
};
