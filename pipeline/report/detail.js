// One mention: its candidates to choose from, and why the winner won.

function candidatesOf(mention) {
  return mention.candidates.map(([entity, score, [pruner, local, kinds, features]]) => ({
    ...data.entities[entity],
    score,
    pruner,
    local,
    kinds,
    features,
  }));
}

function showDetail(table, mention, choose) {
  const candidates = candidatesOf(mention);
  const isNil = mention.answer < 0;
  const nil = {
    id: "NIL",
    title: "NIL",
    types: ["not in the KB"],
    score: isNil ? mention.confidence : null,
  };
  const option = (entity, isAnswer) =>
    element(
      "label",
      { className: isAnswer ? "option answer" : "option", title: entity.id },
      element("input", {
        type: "radio",
        name: "answer",
        value: entity.id,
        onchange: () => choose(entity.id),
      }),
      element(
        "span",
        {},
        element("b", {}, entity.title),
        " ",
        element("small", {}, entity.types.join(", ")),
      ),
      element("span", {}, entity.score === null ? "" : percent(entity.score)),
      entity.abstract && element("p", {}, entity.abstract),
    );
  const other = element("input", {
    id: "other",
    type: "text",
    placeholder: "Another entity's id",
    ariaLabel: "Another entity's id",
    onchange: () => choose(other.value.trim()),
  });
  const undo = element("button", { id: "undo", onclick: () => choose(null) }, "Undo");
  const alike = table.mentions.filter(
    (m) => m.col === mention.col && m.mention === mention.mention,
  );
  const repeat =
    alike.length > 1 &&
    element(
      "button",
      {
        id: "repeat",
        title: "Give this answer to the same text everywhere in the column",
        onclick: () => choose(choices.get(keyOf(table, mention)), alike),
      },
      `Use for all ${number(alike.length)}`,
    );
  const answer = isNil ? "NIL" : candidates[mention.answer].title;
  byId("detail").replaceChildren(
    element("h2", {}, mention.mention || "(empty)"),
    faint(
      `Row ${mention.row}, column ${mention.col}: ${answer}, ${percent(mention.confidence)} sure`,
    ),
    element(
      "h3",
      {},
      "Candidates ",
      element("small", {}, "pick one, or press 1 to 5, or 0 for NIL"),
    ),
    ...candidates.map((candidate, place) => option(candidate, place === mention.answer)),
    option(nil, isNil),
    element("div", { className: "other" }, other, repeat, undo),
    element("h3", {}, `Why ${answer}`),
    ...explanation(mention, candidates),
  );
  byId("detail").scrollTop = 0;
  showChoice(table, mention);
}

function showChoice(table, mention) {
  const chosen = choices.get(keyOf(table, mention));
  const options = [...document.getElementsByName("answer")];
  for (const option of options) option.checked = option.value === chosen;
  byId("other").value = options.some(({ checked }) => checked) ? "" : (chosen ?? "");
  for (const button of document.querySelectorAll("#undo, #repeat")) button.disabled = !chosen;
}

function explanation(mention, candidates) {
  if (mention.given === "correction") return [faint("A correction gave this answer.")];
  if (mention.given === "hyperlink")
    return [faint("The cell's own hyperlink leads to this entity.")];
  if (!candidates.length) return [faint("No name in the KB is like this one.")];
  const compared = candidates.filter(({ kinds }) => kinds);
  if (!compared.length) return [faint(data.note || "No candidate passed the pruner.")];

  const row = (label, cell) =>
    element(
      "tr",
      {},
      element("td", {}, label),
      compared.map((one) => element("td", {}, cell(one))),
    );
  const largest = Math.max(1, ...compared.flatMap(({ kinds }) => kinds.map(Math.abs)));
  const bar = (value) =>
    element(
      "div",
      { className: "bar", title: `${signed(value)} in log odds against NIL` },
      element("span", {
        className: value < 0 ? "against" : "",
        style: { width: `${(50 * Math.abs(value)) / largest}%` },
      }),
    );
  const titles = compared.map(({ title }) => element("th", { title }, title));
  const stages = [
    row("Pruner, from the above", ({ pruner }) => percent(pruner)),
    row("Local score, after matching", ({ local }) =>
      local === null ? "settled" : percent(local),
    ),
    row("After deciding the column", ({ score }) => percent(score ?? 0)),
  ];
  const features = ({ title, features }) => [
    element("li", {}, element("b", {}, title)),
    ...features.map(([name, value, given]) =>
      element("li", {}, `${signed(given)}  ${name.replaceAll("_", " ")} = ${value ?? "unknown"}`),
    ),
  ];
  return [
    element(
      "table",
      { className: "why" },
      element("thead", {}, element("tr", {}, element("th"), titles)),
      element(
        "tbody",
        {},
        data.kinds.map((kind, at) => row(kind, ({ kinds }) => bar(kinds[at]))).reverse(),
      ),
      element("tbody", {}, stages),
    ),
    element(
      "details",
      {},
      element("summary", {}, "The pruner's strongest features"),
      element("ul", {}, compared.flatMap(features)),
    ),
  ];
}
