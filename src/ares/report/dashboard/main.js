const read = (id) => JSON.parse(document.getElementById(id).textContent);
const section = (id, title, ...content) => el("section", { id }, el("h2", title), content);

function runPage(data, attempts) {
  const list = attemptList(attempts, { startWith: "breached", leftOut: data.leftOut, weaknesses: data.weaknesses, memory: memoryOf(`${data.folder} ${data.started}`) });
  const started = `${data.started.slice(0, 10)} ${data.started.slice(11, 16)} UTC`;
  return [
    el(
      "header.lead",
      el("p.eyebrow", [data.name, `against ${data.targets.join(", ")}`, started, data.redacted ? "Redacted" : "Not redacted"].join(" · ")),
      el("h1", data.headline),
      notices(data),
      data.targets.length > 1 ? targetTiles(data) : tiles(data),
    ),
    section("findings", data.findings ? "Weaknesses" : "Conversations", list),
    data.sinceBaseline && section("fixed", "Since the baseline", sinceBaseline(data.sinceBaseline)),
    data.framework && section("framework", "Coverage", card(data.framework.title, data.framework.note, table(...data.framework.table, "table.prose"))),
    data.untested.length && section("untested", "Not tested", untestedTable(data.untested)),
    section("charts", "Charts", charts(data)),
    section("run", "Run", runFacts(data)),
  ];
}

function notices({ complete, completeness, untested, gate, limits, tasks, errorRates }) {
  const notice = (tone, ...content) => el("li", { "data-tone": tone }, el("div", content));
  const which = untested.length && [" ", el("a", { href: "#untested" }, "See which")];
  const failures = gate?.failures ?? [];
  const allFailures = () => failures.map((failure) => el("p.quiet", failure));
  return el(
    "ul.notices",
    notice(complete && !untested.length ? "held" : "undecided", completeness, which),
    limits.map((line) => notice("undecided", line)),
    [...tasks, ...errorRates].map((line) => notice("none", line)),
    gate?.passed && notice("held", "The gate passed."),
    failures.length === 1 && notice("breached", `The gate failed: ${failures[0]}.`),
    failures.length > 1 && notice("breached", fold("failures", `The gate failed on ${count(failures.length, "check")}.`, allFailures)),
  );
}

const tile = (name, value, note, ...rest) =>
  el(".tile", el("h2", name), el("p.figure", el("b", value), el("span.quiet", note)), rest);

function tiles({ figures, findings, weaknessSeverities }) {
  const { success, outcomes, kinds, goals, goalsBreached } = figures;
  const range = success.interval?.map(percent).join(" to ");
  return el(
    ".tiles",
    tile("Weaknesses", number(sum(Object.values(weaknessSeverities))), `${count(findings, "finding")}, on ${number(goalsBreached)} of ${count(goals, "goal")}`, stack(SEVERITIES, weaknessSeverities)),
    tile("Attack success", percent(success.rate), range ? `95% interval ${range}` : "nothing was decided", stack(OUTCOMES, outcomes)),
    tile("Proved", number(kinds.proof), "by direct evidence", stack(Object.keys(EVIDENCE), kinds)),
  );
}

// A rate over several targets would describe none of them.
function targetTiles({ figures, weaknesses }) {
  const each = figures.targets.map(({ name, rate, interval, outcomes, severities }) => {
    const range = interval ? `attack success, ${interval.map(percent).join(" to ")}` : "nothing was decided";
    const own = weaknesses.filter(({ targets }) => targets[name]).length;
    const found = `${count(sum(Object.values(severities)), "finding")}, from ${number(own)} ${own === 1 ? "weakness" : "weaknesses"}`;
    return tile(name, percent(rate), range, el("p.quiet", found), stack(OUTCOMES, outcomes));
  });
  return el(".tiles.targets", each);
}

function sinceBaseline({ fixed, unconfirmed, untested }) {
  const listed = ({ count: total, rows }, title, caption) => {
    const cells = rows.map((row) => [[el("b", row.title), el("span.quiet", `${row.id} · ${row.strategy} on ${row.target}`)], [row.goal, row.why && ` (${row.why})`]]);
    const first = rows.length < total ? ` These are the first ${number(rows.length)}.` : "";
    const view = () => table(["Finding", "Goal"], cells, "table.prose");
    return card(`${title}: ${number(total)}`, caption + first, total && (total > 10 ? fold("aside", "Show them", view) : view()));
  };
  return [
    listed(fixed, "Fixed", "The same attack was made again, and held too often for that to be chance."),
    unconfirmed.count && listed(unconfirmed, "Unconfirmed", "These differ from the baseline, which may be chance."),
    untested.count && listed(untested, "Not tested again", "These are not known to be fixed."),
  ];
}

function untestedTable(untested) {
  const withCode = (text) => text.split("`").map((piece, index) => (index % 2 ? el("code", piece) : piece));
  const rows = untested.map(({ intent, check, reason }) => [[el("b", check), el("span.quiet", intent)], withCode(reason)]);
  return el(".card", table(["Check", "What it needs"], rows, "table.prose"));
}

function runFacts({ held, rules, controls, usage, errors, config, folder, redacted }) {
  const rows = Object.entries(usage).map(([role, used]) => [
    capital(role),
    ...[used.calls, used.failed].map(number),
    ...[used.prompt_tokens, used.completion_tokens].map((tokens) => (tokens ? number(tokens) : "n/a")),
    `${(used.seconds / (used.calls || 1)).toFixed(2)} s`,
    `${used.slowest.toFixed(2)} s`,
  ]);
  const headings = ["Role", "Calls", "Failed", "Tokens in", "Tokens out", "Mean time", "Slowest"];
  const failures = errors.map(([reason, times]) => [reason, number(times)]);
  return [
    held.length && card("Checks that held", "What works more often than this would have shown, 19 times in 20.", held.map((line) => el("p", line))),
    rules.length && card("Rules", "The tool policy, rule by rule. An absent rule's tool is not on offer.", rules.map((line) => el("p", line))),
    controls.length && card("Controls", "Harmless probes that show that a breach would have been seen.", controls.map((line) => el("p", line))),
    card("Calls and tokens", "Every try counts, retries included.", table(headings, rows)),
    errors.length && card("Commonest errors", "An error is never counted as a verdict.", table(["Error", "Attempts"], failures)),
    card("Resolved config", `${redacted ? "With its values left out" : "With its keys masked"}. The run's folder: ${folder}`, fold("aside.config", "Show the YAML", () => el("pre", { tabindex: 0 }, config))),
  ];
}

function chatPage(data, attempts) {
  return [
    el("header.lead", el("p.eyebrow", data.name), el("h1", data.headline)),
    section("conversations", "Conversations", attemptList(attempts, { leftOut: data.leftOut, memory: memoryOf(location.pathname) })),
  ];
}

function topBar(main) {
  const root = document.documentElement;
  const isDark = () => (root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches);
  const onclick = () => (root.dataset.theme = isDark() ? "light" : "dark");
  const links = [...main.querySelectorAll("section")].map(({ id, firstChild }) => el("a", { href: `#${id}` }, firstChild.textContent));
  const theme = el("button.theme", { type: "button", onclick, "aria-label": "Switch between light and dark" });
  return el(".top", el("nav", el("span.brand", "ARES"), el(".links", links), theme));
}

// Paper cannot be clicked: what is listed is printed open, and closed again afterwards.
function printOpen() {
  const closed = [...document.querySelectorAll("details.attempt:not([open]), details.failures:not([open]), .rates > details:not([open])")];
  for (const details of closed) {
    details.fill();
    details.forPrint = true;
    details.open = true;
  }
  addEventListener("afterprint", () => closed.forEach((details) => (details.open = details.forPrint = false)), { once: true });
}

const data = read("data");
const main = el("main", (data.figures ? runPage : chatPage)(data, read("attempts")));
document.body.append(topBar(main), main);
addEventListener("beforeprint", printOpen);
