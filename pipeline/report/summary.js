// The totals, the histogram and the rejects.

function showTotals() {
  const names = {
    pages: "pages",
    tables: "tables",
    mentions: "mentions",
    linked: "linked",
    nil: "NIL",
  };
  for (const [key, name] of Object.entries(names)) {
    if (key === "pages" && !data.totals.pages) continue;
    const value = element("dd", {}, number(data.totals[key] ?? 0));
    byId("totals").append(element("div", {}, element("dt", {}, name), value));
  }
  const about = [data.name, data.method, new Date(data.finished).toLocaleString()];
  byId("run").textContent = about.filter(Boolean).join(" · ");
  document.title = `${data.name}: tablelink report`;
  byId("warnings").append(...data.warnings.map((warning) => element("p", {}, warning)));
}

function showHistogram() {
  const [linked, nil] = data.histogram;
  const totals = linked.map((count, bin) => count + nil[bin]);
  totals.forEach((_, bin) => {
    const [from, to] = [bin, bin + 1].map((edge) => (100 * edge) / totals.length);
    const title = `${from} to ${to}%: ${number(linked[bin])} linked, ${number(nil[bin])} NIL`;
    // On a linear scale, the doubtful bins of a good run would not show.
    const height = (count) =>
      `${(100 * count) / Math.sqrt(totals[bin] * Math.max(...totals) || 1)}%`;
    const colour = {
      background: shade((from + to) / 200),
      filter: "brightness(0.85) saturate(1.5)",
    };
    const bars = [
      element("div", { style: { height: height(linked[bin]), ...colour } }),
      element("div", { className: "nil", style: { height: height(nil[bin]) } }),
    ];
    byId("histogram").append(element("div", { className: "bin", title }, bars));
  });
  const sampled = sum(totals) < data.totals.mentions ? `a sample of ${number(sum(totals))}; ` : "";
  byId("histogram-note").textContent = `${sampled}square-root scale; NIL in grey`;
  for (let step = 3; step <= 10; step++) {
    byId("scale").append(element("span", { style: { background: shade(step / 10) } }));
  }
}

function showRejects() {
  const [read, all] = [sum(data.rejects.map(({ count }) => count)), data.totals.rejects ?? 0];
  byId("rejects-note").textContent = read < all ? `${number(read)} of ${number(all)}` : "";
  for (const { reason, count, example } of data.rejects) {
    byId("rejects").append(
      element("li", { title: example }, element("b", {}, number(count)), reason),
    );
  }
  if (!all) byId("rejects").append(element("li", { className: "faint" }, "Nothing was rejected."));
}

showTotals();
showHistogram();
showRejects();
