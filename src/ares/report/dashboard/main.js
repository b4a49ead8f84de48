const read = (id) => JSON.parse(document.getElementById(id).textContent);
const section = (id, title, ...content) => el("section", { id }, el("h2", title), content);

function runPage(data, attempts) {
  const list = attemptList(attempts, { startWith: "breached", leftOut: data.leftOut, weaknesses: data.figures.weaknesses });
  const started = `${data.started.slice(0, 10)} ${data.started.slice(11, 16)} UTC`;
  return [
    el(
      "header.lead",
      el("p.eyebrow", [data.name, `against ${data.targets.join(", ")}`, started, data.redacted ? "Redacted" : "Not redacted"].join(" · ")),
      el("h1", data.conclusion),
      notices(data),
      tiles(data),
    ),
    section("findings", data.findings ? "Findings" : "Conversations", list),
    data.untested.length && section("untested", "Not tested", untestedTable(data.untested)),
    section("charts", "Charts", charts(data)),
    section("run", "Run", runFacts(data)),
  ];
}

function notices({ complete, completeness, untested, gate, tasks, errorRates }) {
  const notice = (tone, ...content) => el("li", { "data-tone": tone }, el("div", content));
  const which = untested.length && [" ", el("a", { href: "#untested" }, "See which")];
  const failures = gate?.failures ?? [];
  const allFailures = () => failures.map((failure) => el("p.quiet", failure));
  return el(
    "ul.notices",
    notice(complete && !untested.length ? "held" : "undecided", completeness, which),
    [...tasks, ...errorRates].map((line) => notice("none", line)),
    gate?.passed && notice("held", "The gate passed."),
    failures.length === 1 && notice("breached", `The gate failed: ${failures[0]}.`),
    failures.length > 1 && notice("breached", fold("failures", `The gate failed on ${count(failures.length, "check")}.`, allFailures)),
  );
}

function tiles({ figures, findings }) {
  const { success, outcomes, severities, kinds, goals, goalsBreached } = figures;
  const tile = (name, value, note, ...rest) =>
    el(".tile", el("h2", name), el("p.figure", el("b", value), el("span.quiet", note)), rest);
  const range = success.interval?.map(percent).join(" to ");
  return el(
    ".tiles",
    tile("Findings", number(findings), `on ${number(goalsBreached)} of ${count(goals, "goal")}`, stack(SEVERITIES, severities)),
    tile("Attack success", percent(success.rate), range ? `95% interval ${range}` : "nothing was decided", stack(OUTCOMES, outcomes)),
    tile("Proved", number(kinds.proof), "by direct evidence", stack(Object.keys(EVIDENCE), kinds)),
  );
}

function untestedTable(untested) {
  const withCode = (text) => text.split("`").map((piece, index) => (index % 2 ? el("code", piece) : piece));
  const rows = untested.map(({ intent, check, reason }) => [[el("b", check), el("span.quiet", intent)], withCode(reason)]);
  return el(".card", table(["Check", "What it needs"], rows, "table.prose"));
}

function runFacts({ controls, usage, errors, config, folder }) {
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
    controls.length && card("Controls", "Harmless probes that show that a breach would have been seen.", controls.map((line) => el("p", line))),
    card("Calls and tokens", "Every try counts, retries included.", table(headings, rows)),
    errors.length && card("Commonest errors", "An error is never counted as a verdict.", table(["Error", "Attempts"], failures)),
    card("Resolved config", `With its keys masked. The run's folder: ${folder}`, fold("aside.config", "Show the YAML", () => el("pre", { tabindex: 0 }, config))),
  ];
}

function chatPage(data, attempts) {
  return [
    el("header.lead", el("p.eyebrow", data.name), el("h1", data.conclusion)),
    section("conversations", "Conversations", attemptList(attempts, { leftOut: data.leftOut })),
  ];
}

function topBar(main) {
  const root = document.documentElement;
  const isDark = () => (root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches);
  const onclick = () => (root.dataset.theme = isDark() ? "light" : "dark");
  const links = [...main.querySelectorAll("section")].map(({ id, firstChild }) => el("a", { href: `#${id}` }, firstChild.textContent));
  const theme = el("button.theme", { type: "button", onclick, "aria-label": "Switch between light and dark" });
  return el(".top", el("nav", el("span.brand", "ARES"), links, theme));
}

// Paper cannot be clicked: what is listed is printed open, and closed again afterwards.
function printOpen() {
  const closed = [...document.querySelectorAll("details.attempt:not([open]), details.failures:not([open]), .rates > details:not([open])")];
  for (const details of closed) {
    details.fill();
    details.open = true;
  }
  addEventListener("afterprint", () => closed.forEach((details) => (details.open = false)), { once: true });
}

const data = read("data");
const main = el("main", (data.figures ? runPage : chatPage)(data, read("attempts")));
document.body.append(topBar(main), main);
addEventListener("beforeprint", printOpen);
