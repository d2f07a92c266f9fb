// The run's totals, its histogram and its rejects; and the warnings.

function showRun() {
  const about = [data.name, data.method, data.finished && new Date(data.finished).toLocaleString()];
  byId("made").textContent = about.filter(Boolean).join(" · ");
  byId("run").textContent = data.name;
  document.title = `${data.name}: tablelink review`;
}

// With the answers so far.
function showSummary([linked, nil]) {
  const now = { ...data.totals, linked: sum(linked), nil: sum(nil) };
  const names = [...(now.pages ? ["pages"] : []), "tables", "mentions", "linked", NIL];
  const total = (name) => element("dd", {}, number(now[name.toLowerCase()] ?? 0));
  fill(
    byId("totals"),
    names.map((name) => element("div", {}, element("dt", {}, name), total(name))),
  );
  fill(byId("histogram"));
  const totals = linked.map((count, bin) => count + nil[bin]);
  totals.forEach((_, bin) => {
    const [from, to] = [bin, bin + 1].map((edge) => (100 * edge) / totals.length);
    const title = `${from} to ${to}%: ${number(linked[bin])} linked, ${number(nil[bin])} NIL`;
    // On a linear scale, the doubtful bins of a good run would not show.
    const height = (count) =>
      `${(100 * count) / Math.sqrt(totals[bin] * Math.max(...totals) || 1)}%`;
    const bars = [
      element("div", { style: { height: height(linked[bin]) } }),
      element("div", { className: "nil", style: { height: height(nil[bin]) } }),
    ];
    byId("histogram").append(element("div", { className: "bin", title }, bars));
  });
}

function showRejects() {
  const [read, all] = [sum(data.rejects.map(({ count }) => count)), data.totals.rejects ?? 0];
  byId("rejects-note").textContent = read < all ? `${number(read)} of ${number(all)}` : "";
  for (const { reason, count, example } of data.rejects) {
    byId("rejects").append(
      element("li", { title: example }, element("b", {}, number(count)), reason),
    );
  }
  if (all)
    byId("show-summary").append(
      element("span", { className: "wide" }, ` (${counted(all, "reject")})`),
    );
  else byId("rejects").append(element("li", { className: "faint" }, "Nothing was rejected."));
}

function showWarnings(warnings) {
  fill(
    byId("warnings"),
    warnings.map((warning) => element("p", {}, warning)),
  );
}

function showStatus() {
  const { text, failed } = source.status();
  Object.assign(byId("saved"), {
    textContent: text,
    title: text,
    className: failed ? "failed" : "",
  });
  byId("undo").disabled = !steps.length;
  byId("back").disabled = !view.visited.length;
}
