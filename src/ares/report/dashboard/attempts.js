const SEVERITIES = ["critical", "high", "medium", "low"];
const FIRST_GROUPS = 6;
const MORE_GROUPS = 40;
const FIRST_ATTEMPTS = 3;
const FILTERS = {
  outcome: "All outcomes",
  severity: "Any severity",
  kind: "Any evidence",
  strategy: "Any strategy",
  category: "Any category",
  target: "Any target",
  standing: "Any standing",
};

// The attempts come sorted, the most urgent first, so each goal stands where its worst attempt does.
function attemptList(attempts, { startWith, leftOut, weaknesses = [] }) {
  const list = el(".groups");
  const status = el("p.quiet", { role: "status" });
  const more = el("button.more", { type: "button", onclick: () => showMore(MORE_GROUPS) });
  const search = el("input", { type: "search", placeholder: "Search prompts, replies and ids", "aria-label": "Search" });
  const selects = Object.keys(FILTERS).map((key) => filter(key, attempts)).filter(Boolean);
  const showTarget = unique(attempts.map(({ target }) => target)).length > 1;
  const gravest = ({ severities }) => SEVERITIES.findIndex((severity) => severities[severity]);
  const ranked = [...weaknesses].sort((a, b) => gravest(a) - gravest(b));
  const cards = ranked.map((weakness) => weaknessCard(weakness, () => choose(weakness)));
  let groups = [];
  let chosen = null;

  function choose(weakness) {
    chosen = weakness === chosen ? null : weakness;
    cards.forEach((card, index) => card.setAttribute("aria-pressed", ranked[index] === chosen));
    if (outcome) outcome.value = startWith;
    update();
  }

  function update() {
    const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    const matching = attempts.filter(
      (attempt) =>
        (!chosen || (attempt.title === chosen.title && attempt.owasp === chosen.owasp)) &&
        selects.every(({ name, value }) => !value || attempt[name] === value) &&
        words.every((word) => searchText(attempt).includes(word)),
    );
    groups = [...groupBy(matching, ({ group }) => group).values()];
    const noun = startWith && outcome?.value === "breached" ? "finding" : "conversation";
    status.textContent = matching.length
      ? `${count(matching.length, noun)} on ${count(groups.length, "goal")}`
      : "Nothing matches.";
    list.replaceChildren();
    showMore(FIRST_GROUPS);
  }

  function showMore(extra) {
    const shown = list.children.length;
    list.append(...groups.slice(shown, shown + extra).map((group) => groupView(group, showTarget)));
    more.hidden = list.children.length === groups.length;
    more.textContent = `Show more (${count(groups.length - list.children.length, "goal")} not shown)`;
  }

  const outcome = selects.find(({ name }) => name === "outcome");
  if (outcome && attempts.some((attempt) => attempt.outcome === startWith)) outcome.value = startWith;
  addEventListener("keydown", (event) => {
    if (event.key === "/" && event.target !== search) {
      event.preventDefault();
      search.focus();
    }
  });
  update();
  const controls = el(".controls", { role: "search", oninput: update }, search, selects);
  return [cards.length > 1 && el(".weaknesses", cards), controls, status, list, more, leftOut && el("p.left-out", leftOut)];
}

function weaknessCard({ title, owasp, severities, goals }, onclick) {
  const present = SEVERITIES.filter((severity) => severities[severity]);
  const [severity] = present;
  const each = present.map((name) => `${number(severities[name])} ${name}`).join(", ");
  const findings = present.length > 1 ? `${each} findings` : count(severities[severity], "finding");
  return el(
    "button.weakness",
    { type: "button", "aria-pressed": false, "data-tone": severity, onclick },
    el("span.tags", tag(severity), el("span.quiet", owasp)),
    el("b", title),
    el("span.quiet", `${findings} on ${count(goals, "goal")}`),
  );
}

function filter(key, attempts) {
  const values = unique(attempts.map((attempt) => attempt[key]));
  if (key === "severity") values.sort((a, b) => SEVERITIES.indexOf(a) - SEVERITIES.indexOf(b));
  const named = ["strategy", "target", "category"].includes(key);
  const options = values.map((value) => el("option", { value }, named ? value : capital(value)));
  const label = key === "kind" ? "Evidence" : capital(key);
  const any = el("option", { value: "" }, FILTERS[key]);
  return values.length > 1 && el("select", { name: key, "aria-label": label }, any, options);
}

function searchText(attempt) {
  const message = ({ parts = [], calls = [], reasoning }) => [
    parts.map(([, text]) => text).join(""),
    calls.map(({ text }) => text),
    reasoning,
  ];
  const { id, goal, strategy, variant, title, category, error, planted, messages = [], verdicts = [] } = attempt;
  attempt.searchText ??= [id, goal, strategy, variant, title, category, error, planted]
    .concat(messages.map(message), verdicts.map(({ evaluator, reason }) => [evaluator, reason]))
    .flat(Infinity)
    .join("\n")
    .toLowerCase();
  return attempt.searchText;
}

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) groups.get(keyOf(item))?.push(item) ?? groups.set(keyOf(item), [item]);
  return groups;
}

function groupView(attempts, showTarget) {
  const [{ goal, severity, title, owasp, category }] = attempts;
  const rows = (some) => some.map((attempt) => attemptRow(attempt, showTarget));
  const rest = attempts.slice(FIRST_ATTEMPTS);
  const more = el("button.rest", { type: "button", onclick: showRest }, `${count(rest.length, "more attempt")} on this goal`);
  function showRest() {
    const added = rows(rest);
    more.replaceWith(...added);
    added[0].firstChild.focus();
  }
  const about = title ? unique([title, owasp]).join(" · ") : category;
  return el(
    "article.group",
    el("header", (severity || about) && el(".tags", severity && tag(severity), el("span.quiet", about)), el("h3", { dir: "auto" }, goal)),
    rows(attempts.slice(0, FIRST_ATTEMPTS)),
    rest.length && more,
  );
}

function attemptRow(attempt, showTarget) {
  const { strategy, variant, target, turns, outcome, kind, standing, verdicts = [] } = attempt;
  const lastReply = attempt.messages?.at(-1).parts?.[0][1];
  const gist = attempt.reason ?? attempt.error ?? lastReply ?? verdicts[0]?.reason ?? "";
  const how = [variant, showTarget && target, turns > 1 && count(turns, "turn")].filter(Boolean).join(" · ");
  const summary = [
    el("span.how", el("b", strategy || `Conversation ${attempt.id}`), el("span.quiet", how)),
    el("span.line", attempt.reason ? capital(gist) : gist.slice(0, 300)),
    el(
      "span.tags",
      standing && tag(standing),
      kind ? el("span.strength", { "data-kind": kind, title: EVIDENCE[kind] }, capital(kind)) : tag(outcome),
    ),
  ];
  return fold("attempt", summary, () => attemptDetail(attempt));
}
