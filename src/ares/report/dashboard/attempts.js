const SEVERITIES = ["critical", "high", "medium", "low"];
const FIRST_GROUPS = 6;
const MORE_GROUPS = 40;
const FIRST_ATTEMPTS = 3;
const SEARCHED = "id group weakness goal intent target strategy variant title category severity kind owasp atlas error planted".split(" ");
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
function attemptList(attempts, { startWith, leftOut, weaknesses = [], memory }) {
  const list = el(".groups");
  const status = el("p.quiet", { role: "status" });
  const about = el(".about");
  const printed = el("p.printed");
  const more = el("button.more", { type: "button", onclick: () => showMore(MORE_GROUPS).querySelector("summary").focus() });
  const search = el("input", { type: "search", name: "search", placeholder: "Search prompts, replies and ids", "aria-label": "Search" });
  const selects = Object.keys(FILTERS).map((key) => filter(key, attempts)).filter(Boolean);
  const showTarget = unique(attempts.map(({ target }) => target)).length > 1;
  const cards = weaknesses.map((weakness) => weaknessCard(weakness, showTarget, () => choose(weakness)));
  const outcome = selects.find(({ name }) => name === "outcome");
  const remembered = memory.read();
  let chosen = weaknesses.find(({ id }) => id === remembered.weakness);
  let groups = [];
  let matching = [];
  const noun = () => (startWith && (chosen || matching.every(({ weakness }) => weakness)) ? "finding" : "conversation");

  function choose(weakness) {
    chosen = weakness === chosen ? null : weakness;
    if (outcome) outcome.value = startWith;
    update();
    if (chosen) about.scrollIntoView({ block: "nearest" });
  }

  function update() {
    const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    // An id names one attempt, whatever the filters say.
    const named = attempts.filter(({ id }) => words.length === 1 && words[0].length > 5 && id.startsWith(words[0]));
    const fits = (attempt) =>
      (!chosen || attempt.weakness === chosen.id) &&
      selects.every(({ name, value }) => !value || attempt[name] === value) &&
      words.every((word) => searchText(attempt).includes(word));
    matching = named.length ? named : attempts.filter(fits);
    matching.sort((a, b) => (b.id === chosen?.example) - (a.id === chosen?.example));
    groups = [...groupBy(matching, ({ group }) => group).values()];
    status.textContent = matching.length ? `${count(matching.length, noun())} on ${count(groups.length, "goal")}` : "Nothing matches.";
    cards.forEach((card, index) => card.setAttribute("aria-pressed", weaknesses[index] === chosen));
    about.replaceChildren(...(chosen ? [weaknessDetail(chosen)] : []));
    memory.write({ weakness: chosen?.id, ...Object.fromEntries([search, ...selects].map(({ name, value }) => [name, value])) });
    list.replaceChildren();
    showMore(FIRST_GROUPS);
  }

  // Gives the first group that it added.
  function showMore(extra) {
    const shown = list.children.length;
    list.append(...groups.slice(shown, shown + extra).map((group) => groupView(group, showTarget)));
    more.hidden = list.children.length === groups.length;
    more.textContent = `Show more (${count(groups.length - list.children.length, "goal")} not shown)`;
    return list.children[shown];
  }

  if (outcome && attempts.some((attempt) => attempt.outcome === startWith)) outcome.value = startWith;
  for (const field of [search, ...selects]) {
    const value = remembered[field.name];
    if (value != null && (field === search || [...field.options].some((option) => option.value === value))) field.value = value;
  }
  addEventListener("keydown", (event) => {
    if (event.key === "/" && event.target !== search) {
      event.preventDefault();
      search.focus();
    }
  });
  addEventListener("beforeprint", () => {
    const shown = list.querySelectorAll(".attempt").length;
    const all = noun() === "finding" ? attempts.filter(({ weakness }) => weakness).length : attempts.length;
    printed.textContent = shown < all ? `This printout shows ${number(shown)} of the page's ${count(all, noun())}.` : "";
  });
  update();
  const controls = el(".controls", { role: "search", oninput: update }, search, selects);
  return [cards.length && el(".weaknesses", cards), about, controls, status, printed, list, more, leftOut && el("p.left-out", leftOut)];
}

function weaknessCard({ title, owasp, severity, findings, targets }, showTarget, onclick) {
  const each = Object.entries(targets).map(([name, times]) => `${number(times)} on ${name}`);
  return el(
    "button.weakness",
    { type: "button", "aria-pressed": false, "data-tone": severity, onclick },
    el("span.tags", tag(severity), el("span.quiet", owasp)),
    el("b", title),
    el("span.quiet", [count(findings, "finding"), ...(showTarget ? each : [])].join(" · ")),
  );
}

function weaknessDetail({ id, title, fix, reach }) {
  return el(".card", el("h3", title), el("p", fix), el("p.quiet", reach), el("p.quiet", "Weakness ", el("code", id), ". Its clearest example comes first."));
}

// What was searched and chosen outlasts a reload. A frame or a setting may forbid the storage.
function memoryOf(key) {
  const safely = (work) => {
    try {
      return work();
    } catch {
      return null;
    }
  };
  return {
    read: () => safely(() => JSON.parse(sessionStorage.getItem(key))) ?? {},
    write: (state) => safely(() => sessionStorage.setItem(key, JSON.stringify(state))),
  };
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
  const { messages = [], verdicts = [], timeline = [] } = attempt;
  attempt.searchText ??= SEARCHED.map((key) => attempt[key])
    .concat(timeline.map(({ call, plant, state }) => [call, plant, state]))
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
  const row = fold("attempt", summary, () => attemptDetail(attempt));
  row.addEventListener("toggle", () => row.open && !row.forPrint && row.querySelector("mark")?.scrollIntoView({ block: "nearest" }));
  return row;
}
