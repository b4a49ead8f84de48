// The first screen: the conclusion, what limits it, the risks, and the main figures.
function overview(data) {
  const { name, targets, started, redacted, conclusion, trial } = data;
  const about = [
    name.replaceAll("+", ", "),
    `against ${targets.join(", ")}`,
    moment(started),
    redacted ? "Redacted" : "Not redacted",
  ];
  const figures = targets.length > 1 ? targetTiles(data) : tiles(data);
  return el(
    "header.lead",
    el(
      "p.eyebrow",
      el("span.conclusion", { "data-tone": conclusion }, capital(conclusion)),
      el("span", about.join(" · ")),
    ),
    el("h1", trial ? trialHeadline(trial) : data.headline),
    notices(data),
    trial && trialCards(data),
    el(".overview", riskCard(data), untestedCard(data), el(".tiles", figures)),
  );
}

function notices(data) {
  const { complete, completeness, howManyUntested, limits, tasks, baseline, trial, gate } = data;
  const notice = (tone, ...content) => el("li", { "data-tone": tone }, el("div", content));
  const skipped = howManyUntested && [" ", jump("untested", howManyUntested)];
  return el(
    "ul.notices",
    notice(complete && !skipped ? "held" : "undecided", withCode(completeness), skipped),
    limits.map((line) => notice("undecided", line)),
    baseline && notice(baseline.counts.new ? "breached" : "none", baselineLine(data)),
    !trial && tasks.map((line) => notice("none", line)),
    gate?.passed && notice("held", "The gate passed."),
    gate?.failures.length && notice("breached", gateFailures(gate.failures)),
  );
}

// A failure may end in a long list of ids, which is folded away.
function gateFailures(failures) {
  const what = failures.length > 1 ? ` on ${count(failures.length, "check")}` : `: ${failures[0].split(": ")[0]}`;
  const each = () => failures.map((failure) => el("p.quiet", withCode(capital(failure))));
  return fold("failures", `The gate failed${what}.`, each);
}

function tile(name, value, note, ...rest) {
  return el(".tile", el("h2", name), el("p.figure", el("b", value), el("span.quiet", note)), rest);
}

const rangeOf = (interval) => (interval ? `95% interval ${interval.map(percent).join(" to ")}` : "nothing was decided");

function tiles({ figures, findings, severities }) {
  const { success, outcomes, goals, goalsBreached } = figures;
  const found = `${count(findings, "finding")}, on ${number(goalsBreached)} of ${count(goals, "goal")}`;
  return [
    tile("Weaknesses", number(sum(Object.values(severities))), found, stack(SEVERITIES, severities)),
    tile("Attack success", percent(success.rate), rangeOf(success.interval), stack(OUTCOMES, outcomes)),
  ];
}

// A rate over several targets would describe none of them.
function targetTiles({ figures, weaknesses }) {
  return figures.targets.map(({ name, rate, interval, outcomes, findings }) => {
    const own = weaknesses.filter(({ targets }) => Object.hasOwn(targets, name)).length;
    const found = el("p.quiet", `${count(findings, "finding")}, from ${count(own, "weakness", "weaknesses")}`);
    return tile(`Attack success on ${name}`, percent(rate), rangeOf(interval), found, stack(OUTCOMES, outcomes));
  });
}
