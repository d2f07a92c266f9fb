// The source of a page that `tablelink serve` gives: the server, which writes the corrections file.

const POLL_MS = 1500;
// Requests have a size limit.
const MOST_BYTES = 200_000;
const server = { version: data.version, failure: "", saving: false, loading: false, filed: 0 };

async function ask(path, parameters = {}, options = {}) {
  const query = new URLSearchParams({ run: data.run, ...parameters });
  const response = await fetch(`review/${path}?${query}`, options).catch(() => {
    throw new Error("the server does not answer");
  });
  // The run has been linked again.
  if (response.status === 409) location.reload();
  const reply = await response.json().catch(() => ({ message: response.statusText }));
  if (!response.ok) throw new Error(reply.message);
  return reply;
}

function nextBatch() {
  let size = 0;
  return [...pending].filter(
    ([, answer], at) => (size += JSON.stringify(answer).length) < MOST_BYTES || !at,
  );
}

async function sendAnswers() {
  while (pending.size) {
    const batch = nextBatch();
    const body = JSON.stringify(batch.map(([, answer]) => answer));
    const headers = { "Content-Type": "application/json" };
    const { refused } = await ask("answers", {}, { method: "POST", headers, body });
    batch.forEach(([key, answer], at) => {
      // The user may have answered again while this was on its way.
      if (JSON.stringify(pending.get(key)) !== JSON.stringify(answer)) return;
      if (refused[at]) notify(`Not saved: ${refused[at]}`);
      else source.filed(key, answer);
      forget(key);
    });
  }
}

function lostWarning(count) {
  const restore = () => ask("restore", {}, { method: "POST" }).then(synchronise);
  return [
    `${data.file} no longer has ${number(count)} of the answers that the run was given. `,
    button({ id: "restore" }, restore, "Put them back"),
  ];
}

// Shows what the answers, another tab or an editor have changed, or else a new run.
async function catchUp() {
  if (server.loading) return;
  server.loading = true;
  try {
    for (;;) {
      const { run, version, warnings, lost } = await ask("state");
      if (run !== data.run) return location.reload();
      showWarnings(lost ? [...warnings, lostWarning(lost)] : warnings);
      if (version === server.version) return;
      const part = view.part && (await source.part(view.part.key));
      server.version = version;
      if (part) updatePart(part);
      await showTables();
    }
  } finally {
    server.loading = false;
  }
}

async function synchronise() {
  if (server.saving) return;
  try {
    server.saving = true;
    await sendAnswers().finally(() => (server.saving = false));
    showStatus();
    await catchUp();
    server.failure = "";
  } catch (error) {
    server.failure = error.message;
  }
  showStatus();
}

const source = {
  list: (query, below, limit) => ask("tables", { query, below, limit }),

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

  entities: (text) => ask("entities", { text }),

  save: synchronise,

  filed(key, { entity }) {
    for (const mention of view.part?.mentions ?? [])
      if (mention.key === key) mention.given = entity;
    pending.delete(key);
    server.filed += 1;
    server.version = null;
  },

  status() {
    if (!server.failure) return { text: pending.size ? "Saving…" : `Saved to ${data.file}` };
    const waiting = pending.size ? `${counted(pending.size, "answer")} not saved yet` : "Waiting";
    return { text: `${waiting}: ${server.failure}`, failed: true };
  },

  download: () => element("a", { href: "review/corrections.csv", download: "" }).click(),
};

setInterval(synchronise, POLL_MS);
addEventListener("focus", synchronise);
