// The source of a page that `tablelink serve` gives: the server, which writes the corrections file.

const POLL_MS = 1500;
// Requests have a size limit.
const MOST_BYTES = 200_000;
const server = { version: data.version, failure: "", saving: false, loading: false, filed: 0 };

// The answers that the server has not confirmed, in order. The browser keeps them meanwhile.
const outbox = storedAnswers()
  .map(([id, answer]) => ({ ...answer, id }))
  .filter(({ line }) => line.row !== null)
  .sort((one, other) => (one.id < other.id ? -1 : 1));
outbox.forEach(hold);

// Not while the user types, or the rest of the word would run as shortcuts.
function reload() {
  if (!outbox.length && document.activeElement.type !== "search") location.reload();
}

async function request(path, parameters = {}, answers = null) {
  const query = new URLSearchParams({ run: data.run, storage: data.storage, ...parameters });
  const headers = { "Content-Type": "application/json" };
  const options = answers ? { method: "POST", headers, body: JSON.stringify(answers) } : {};
  const response = await fetch(`review/${path}?${query}`, options).catch(() => {
    throw new Error("the server does not answer");
  });
  if (response.ok) return response;
  // The run has been linked again.
  if (response.status === 409) reload();
  throw new Error((await response.json().catch(() => ({ message: response.statusText }))).message);
}

const ask = async (...what) => (await request(...what)).json();

async function sendAnswers() {
  while (outbox.length) {
    let size = 0;
    const batch = outbox.filter(
      (one, at) => (size += JSON.stringify(one).length) < MOST_BYTES || !at,
    );
    const { refused } = await ask("answers", {}, batch);
    const shown = new Map(view.part?.mentions.map((mention) => [mention.key, mention]));
    outbox.splice(0, batch.length).forEach((answer, at) => {
      const key = keyOf(answer.line);
      if (refused[at]) notify(`Not saved: ${refused[at]}`);
      else if (shown.has(key)) Object.assign(shown.get(key), { given: answer.entity, holds: null });
      if (pending.get(key) === answer) pending.delete(key);
      browserStore.remove(PREFIX + answer.id);
    });
    server.filed += 1;
    server.version = null;
  }
}

// Shows what the answers, another tab or an editor have changed, or else a new run.
async function catchUp() {
  if (server.loading) return;
  server.loading = true;
  try {
    for (;;) {
      const filed = server.filed;
      const { run, version, warnings } = await ask("state");
      if (run !== data.run) return reload();
      showWarnings(warnings);
      if (version === server.version) return;
      // The counts do not wait for the model.
      await showTables();
      const part = view.part && (await source.part(view.part.key));
      if (filed === server.filed) server.version = version;
      if (part) updatePart(part);
      await showTables();
    }
  } finally {
    server.loading = false;
  }
}

async function synchronise() {
  try {
    server.saving ||= sendAnswers().finally(() => (server.saving = false));
    await server.saving;
    server.failure = "";
    showStatus();
    await catchUp();
  } catch (error) {
    server.failure = error.message;
  }
  showStatus();
}

// For what depends on every answer so far.
async function whenSaved() {
  await (server.saving || Promise.resolve());
  if (outbox.length) throw new Error(`Answers are not saved yet: ${server.failure}.`);
}

const source = {
  async list(query, below, limit) {
    const filed = server.filed;
    const list = await ask("tables", { query, below, limit });
    const isBehind = view.list && (outbox.length || filed !== server.filed);
    return isBehind ? { ...list, open: view.list.open, answered: view.list.answered } : list;
  },

  async part(key) {
    // A table that was read before the latest answer was saved would seem to take it back.
    for (;;) {
      const filed = server.filed;
      const part = await ask("table", { key });
      if (filed !== server.filed) continue;
      learn(part.entities);
      return prepare(part);
    }
  },

  entities: (text, limit) => ask("entities", { text, limit }),

  async reach(answer) {
    await whenSaved();
    return ask("reach", {}, [answer]);
  },

  take(answers) {
    const count = (sign) => {
      const mentions = view.part?.mentions ?? [];
      view.list.open += sign * mentions.filter(isOpen).length;
      view.list.answered += sign * mentions.filter(answerOf).length;
    };
    count(-1);
    for (const answer of answers) {
      outbox.push(answer);
      hold(answer);
      store(answer.id, answer);
    }
    count(1);
    showCounts();
    synchronise();
  },

  status() {
    const waiting = outbox.length > 0;
    if (!server.failure) return { text: waiting ? "Saving…" : `Saved to ${data.file}`, waiting };
    const what = waiting ? `${counted(outbox.length, "answer")} not saved yet` : "Waiting";
    return { text: `${what}: ${server.failure}`, failed: true, waiting };
  },

  async download() {
    await whenSaved();
    notify("Matching the file with the answers…");
    const response = await request("matched");
    const name = decodeURIComponent(response.headers.get("Content-Disposition").split("''")[1]);
    saveAs(name, await response.blob());
    notify(`Downloaded ${name}, with every answer so far.`);
  },
};

setInterval(synchronise, POLL_MS);
addEventListener("focus", synchronise);
setTimeout(synchronise);
