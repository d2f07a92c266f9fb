// The source of a report that is one file: its own data, and the browser's storage.

learn(data.entities);
const mentionsByKey = new Map();
for (const part of data.parts.map(prepare)) {
  for (const mention of part.mentions) mentionsByKey.set(mention.key, mention);
}

const isNews = ([key, { entity }]) => entity !== mentionsByKey.get(key)?.given;
const notDownloaded = () => [...pending].filter((item) => isNews(item) && !item[1].downloaded);

// Once a download has gone into the corrections file, that file has the last word.
for (const [key, { entity, before, downloaded }] of pending) {
  const given = mentionsByKey.get(key)?.given ?? before;
  if (downloaded < data.written && given !== before && (given || !entity)) forget(key);
}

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

// The same as `with_answers` in answer_file.py.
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

let names;
function findEntities(text) {
  names ??= [
    ...data.entities,
    ...data.names.map(([id, title = id.replaceAll("_", " "), about]) => ({ id, title, about })),
  ].map((entity) => [` ${plain(entity.title)}`, ` ${plain(entity.id)}`, entity]);
  const query = plain(text).trim();
  const words = query.split(" ");
  const tests = [
    ([, , { id }]) => id === text.trim(),
    ([title, id]) => title === ` ${query}` || id === ` ${query}`,
    ([title]) => title.startsWith(` ${query}`),
    ([title, id]) => words.every((word) => title.includes(word) || id.includes(word)),
  ];
  const matching = names.filter(tests.at(-1));
  const ranked = tests.flatMap((test) => matching.filter(test).slice(0, 10));
  return [...new Set(ranked.map(([, , entity]) => entity))].slice(0, 10);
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
      note: notes.filter(Boolean).join(" "),
      nothing: data.left_out
        ? "Nothing in this file matches. The cells of the tables left out were not searched."
        : "",
    };
  },

  part: async (key) => data.parts.find((part) => part.key === key),

  entities: async (text) => ({ found: findEntities(text), note: data.names_note }),

  save() {},

  // A newer report, in another tab, found this answer in the corrections file.
  filed() {},

  status() {
    const waiting = notDownloaded().length;
    if (!waiting) return { text: pending.size ? "All answers are downloaded" : "" };
    const answers = counted(waiting, "answer");
    if (storageWorks) return { text: `${answers} to download` };
    return { text: `This browser cannot keep ${answers}: download now`, failed: true };
  },

  download() {
    const href = URL.createObjectURL(new Blob([correctionsCsv()], { type: "text/csv" }));
    element("a", { href, download: "corrections.csv" }).click();
    for (const [, answer] of notDownloaded()) keep({ ...answer, downloaded: Date.now() });
    showAnswers();
  },
};
