// The list of attempts, by goal. They come with the most urgent first, so each goal stands where its worst one does.
const FIRST_GROUPS = 6;
const MORE_GROUPS = 40;
const FIRST_ATTEMPTS = 3;
const GIST_LENGTH = 300;

function attemptList(attempts, run) {
  const list = el(".groups");
  const status = el("span.quiet", { role: "status" });
  const within = el("span.within");
  const clear = button("clear", () => address.change({ list: address.read().list, outcome: ANY }), "Clear filters");
  const more = button("more", () => showMore(MORE_GROUPS).querySelector("summary").focus());
  let groups = [];

  function show(asked, { arrived }) {
    const state = withPreset(asked, run);
    const chosen = chosenIn(attempts, state);
    const found = unique([chosen, ...matching(attempts, state, run)]);
    groups = groupedBy(found, ({ group, weakness }) => `${group} ${weakness}`);
    status.textContent = statusOf(found);
    within.textContent = run.weaknessOf(state)?.title ?? run.riskOf(state)?.name ?? "";
    clear.hidden = !isFiltered(state);
    list.replaceChildren();
    showMore(FIRST_GROUPS);
    if (chosen) list.querySelector(".attempt").open = true;
    if (!arrived) return;
    if (chosen) list.scrollIntoView();
    else if (isFiltered(asked) && !asked.weakness) list.closest("section").scrollIntoView();
  }

  // Gives the first group that it added.
  function showMore(extra) {
    const shown = list.children.length;
    list.append(...groups.slice(shown, shown + extra).map((group) => groupView(group, run)));
    const left = groups.length - list.children.length;
    more.hidden = !left;
    more.textContent = `Show more (${count(left, "goal")} not shown)`;
    return list.children[shown];
  }

  address.listeners.push(show);
  const leftOut = run.leftOut && el("p.left-out", run.leftOut);
  return [filterControls(attempts, run), el("p.status", status, within, clear), list, more, leftOut];
}

// Targets share their ids. The repeats of an attack share the id that a comparison gives.
function chosenIn(attempts, { finding, on }) {
  const onTarget = finding ? attempts.filter(({ target }) => !on || target === on) : [];
  return onTarget.find(({ id }) => id === finding) ?? onTarget.find(({ attack }) => attack === finding);
}

function statusOf(found) {
  if (!found.length) return "Nothing matches.";
  const noun = found.every(({ weakness }) => weakness) ? "finding" : "conversation";
  return `${count(found.length, noun)} on ${count(unique(found.map(({ group }) => group)).length, "goal")}`;
}

function groupView(attempts, run) {
  const [{ goal, category }] = attempts;
  const weakness = run.weaknessOf(attempts[0]);
  const rows = (some) => some.map((attempt) => attemptRow(attempt, run));
  const rest = attempts.slice(FIRST_ATTEMPTS);
  const more = button("rest", showRest, `${count(rest.length, "more attempt")} on this goal`);
  function showRest() {
    const added = rows(rest);
    more.replaceWith(...added);
    added[0].firstChild.focus();
  }
  const about = weakness?.title ?? category;
  const tags = about && el(".tags", weakness && tag(weakness.severity), el("span.quiet", about));
  const header = el("header", tags, el("h3", { dir: "auto" }, goal));
  return el("article.group", header, rows(attempts.slice(0, FIRST_ATTEMPTS)), rest.length && more);
}

function attemptRow(attempt, run) {
  const { id, strategy, variant, target, turns, outcome, kind, change, accepted } = attempt;
  const how = [variant, run.severalTargets && target, turns > 1 && count(turns, "turn")].filter(Boolean).join(" · ");
  const strength = kind && el("span.strength", { "data-kind": kind, title: EVIDENCE[kind] }, capital(kind));
  const summary = [
    el("span.how", el("b", strategy || `Conversation ${id}`), el("span.quiet", how)),
    el("span.line", gistOf(attempt)),
    el("span.tags", change && tag(change), accepted && tag("accepted"), strength || tag(outcome)),
  ];
  const row = fold("attempt", summary, () => attemptDetail(attempt, run));
  row.firstChild.addEventListener("click", () => {
    const chosen = row.open ? {} : { finding: id, on: run.severalTargets && target };
    address.note({ ...address.read(), finding: "", on: "", ...chosen });
  });
  row.addEventListener("toggle", () => {
    if (row.open && !row.forPrint) row.querySelector("mark")?.scrollIntoView({ block: "nearest" });
  });
  return row;
}

function gistOf({ reason, error, messages = [], verdicts = [] }) {
  if (reason) return capital(reason);
  const reply = messages.findLast(({ role }) => role === "assistant") ?? {};
  return (error || textOf(reply) || verdicts[0]?.reason || "").slice(0, GIST_LENGTH);
}
