// Puts the page together: a run's, or one that has only conversations.
const read = (id) => JSON.parse(document.getElementById(id).textContent);

// What the lists need to know of the run. A page of conversations has none of it.
function runOf({ weaknesses = [], targets, risks, findings, trial, leftOut }, attempts) {
  const byId = new Map(weaknesses.map((weakness) => [weakness.id, weakness]));
  return {
    findings,
    trial,
    leftOut,
    severalTargets: (targets ?? unique(attempts.map(({ target }) => target))).length > 1,
    weaknessOf: ({ weakness }) => byId.get(weakness),
    furtherOf: ({ further = [] }) => further.flatMap((id) => byId.get(id) ?? []),
    riskOf: (state) => risks && riskListOf(risks, state).entries.find(({ id }) => id === state.risk),
  };
}

function runPage(data, attempts, run) {
  const { weaknesses, findings, baseline, trial } = data;
  const cards = weaknesses.length && [weaknessList(weaknesses, run), evidenceNote(data)];
  return el(
    "main.of-run",
    overview(data),
    cards && section("weaknesses", trial ? "What is left" : "Weaknesses", cards),
    baseline &&
      section(
        "fixed",
        trial ? "What it stopped" : "Since the baseline",
        goneList(data),
        changeLists(data, attempts, run),
      ),
    section("findings", findings ? "Findings" : "Conversations", attemptList(attempts, run)),
    section("charts", "Charts", charts(data)),
    section("run", "Run", runFacts(data)),
  );
}

function chatPage(data, attempts, run) {
  const printed = el("p.left-out.on-paper");
  addEventListener("beforeprint", () => {
    const shown = document.querySelectorAll(".attempt").length;
    printed.textContent = `This printout shows ${number(shown)} of the page's ${count(attempts.length, "conversation")}.`;
  });
  return el(
    "main",
    el("header.lead", el("p.eyebrow", data.name), el("h1", data.headline)),
    section("conversations", "Conversations", printed, attemptList(attempts, run)),
  );
}

function topBar(main) {
  const root = document.documentElement;
  const prefersDark = matchMedia("(prefers-color-scheme: dark)");
  function switchTheme() {
    const isDark = root.dataset.theme ? root.dataset.theme === "dark" : prefersDark.matches;
    root.dataset.theme = isDark ? "light" : "dark";
  }
  const links = [...main.querySelectorAll("section")].map(({ id, firstChild }) => jump(id, firstChild.textContent));
  const theme = button("theme", switchTheme, { "aria-label": "Switch between light and dark" });
  return el(".top", el("nav", el("span.brand", "ARES"), el(".links", links), theme));
}

// Paper cannot be clicked: what it lists is printed open, and closed again afterwards.
function printOpen() {
  const listed = document.querySelectorAll("#conversations details.attempt, details.failures");
  const closed = [...listed].filter((details) => !details.open);
  const setOpen = (open) => closed.forEach((details) => (details.open = details.forPrint = open));
  closed.forEach((details) => details.fill());
  setOpen(true);
  addEventListener("afterprint", () => setOpen(false), { once: true });
}

function start() {
  const [data, attempts] = [read("data"), read("attempts")];
  const main = (data.figures ? runPage : chatPage)(data, attempts, runOf(data, attempts));
  document.body.append(topBar(main), main);
  addEventListener("beforeprint", printOpen);
  addEventListener("hashchange", address.arrive);
  address.arrive();
}

start();
