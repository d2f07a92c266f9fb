// The search for any entity. Typed text is only ever a search: an answer is what the user then picks.

const FOUND = 10;

async function showFound(limit = FOUND) {
  const text = byId("find").value;
  const failed = (error) => ({ found: [], note: `Cannot search: ${error.message}.` });
  const { found, more, note } = text.trim()
    ? await source.entities(text, limit).catch(failed)
    : { found: [] };
  if (byId("find").value !== text) return;
  learn(found.filter(({ id }) => !entities.get(id)?.about));
  const pick = (id) => () => {
    give(id);
    clearFound();
    byId("detail").scrollTop = 0;
  };
  const showMore = async () => {
    await showFound(Math.min(3 * limit, 10_000));
    byId("found").children[limit]?.focus();
  };
  fill(
    byId("found"),
    found.map(({ id }) => option({ id }, "", pick(id))),
    more && button({ id: "more-found" }, showMore, "Show more, or type a further word"),
    text.trim() && !found.length && faint("No entity has such a name or id."),
    text.trim() && note && faint(note),
  );
  if (limit === FOUND && found.length) byId("find").scrollIntoView({ block: "start" });
}

function clearFound() {
  byId("find").value = "";
  byId("find").blur();
  fill(byId("found"));
}

byId("find").oninput = () => showFound();
byId("find").onkeydown = async (event) => {
  if (event.isComposing || !["Enter", "ArrowDown"].includes(event.key)) return;
  event.preventDefault();
  const text = byId("find").value;
  await showFound();
  if (byId("find").value === text) byId("found").querySelector("button")?.focus();
};

// Among the results, arrows move and letters go on with the search.
byId("found").onkeydown = (event) => {
  const { key, target } = event;
  if (key === "Escape") return;
  event.stopPropagation();
  if (key === "ArrowUp" || key === "ArrowDown") {
    event.preventDefault();
    (key === "ArrowUp" ? (target.previousSibling ?? byId("find")) : target.nextSibling)?.focus();
  } else if (key.length === 1 || key === "Backspace") byId("find").focus();
};
