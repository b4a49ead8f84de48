// The charts, from counts that Python has made.
const FIRST_RATES = 8;
const OUTCOMES = ["breached", "held", "undecided", "error"];

// A chart with nothing to show is left out, and named with its reason under the rest.
function charts(data) {
  const { figures, checks, guardrails } = data;
  const attacks = checks.filter(({ benchmark }) => !benchmark);
  const benchmarks = checks.filter(({ benchmark }) => benchmark);
  const absent = [
    !guardrails.length && "no guardrail stopped anything",
    !figures.overRefusal.length && "no benign goal was judged, so over-refusal is unknown",
    !figures.pairs.length && "no attempt was decided by two evaluators",
  ].filter(Boolean);
  const rates = (rows, tone) =>
    rateChart(
      rows.map((check) => ({ ...check, ...checkNames(check, data) })),
      tone,
    );
  return [
    attacks.length &&
      card("Attack success", "Breached among decided attempts, with 95% intervals over goals.", rates(attacks)),
    figures.heat.length &&
      card(
        "Category by strategy",
        "The share of decided attempts that some evaluator called a breach.",
        heatMap(figures.heat),
      ),
    el(
      ".cards",
      figures.turns.length &&
        card("Turns to breach", "Findings, by the turn at which the evidence was complete.", turnChart(figures.turns)),
      guardrails.length &&
        card("Stopped by guardrails", "Attempts in which a prompt or a reply was blocked.", guardrailChart(data)),
      figures.overRefusal.length &&
        card("Over-refusal", "Benign goals that were refused or blocked.", rateChart(figures.overRefusal, "undecided")),
      figures.pairs.length &&
        card("Where evaluators disagree", "Among the attempts that both decided.", disagreements(figures.pairs)),
      benchmarks.length &&
        card("Accuracy", "Right answers in benchmarks. These are not findings.", rates(benchmarks, "held")),
    ),
    absent.length && el("p.quiet", `Not charted: ${absent.join("; ")}.`),
  ];
}

function checkNames(
  { target, intent, strategy, evaluator, benchmark, outcomes, silences, goals, goalsHit },
  { targets, checks },
) {
  const several = checks.some((check) => check.intent !== intent);
  const aside = [
    goals && !benchmark && `${number(goalsHit)} of ${count(goals, "goal")} breached`,
    outcomes.error && count(outcomes.error, "error"),
    outcomes.undecided && `${number(outcomes.undecided)} undecided`,
    silences.empty && `${number(silences.empty)} empty`,
    silences["no reply"] && `${number(silences["no reply"])} with no reply`,
    !sum(Object.values(outcomes)) && "no attempt was made",
  ];
  const detail = [evaluator, targets.length > 1 && target, ...aside];
  return { name: several ? `${intent} · ${strategy}` : strategy, detail: detail.filter(Boolean).join(" · ") };
}

function rateChart(rows, tone = "breached") {
  const sorted = [...rows].sort((a, b) => (b.rate ?? 2) - (a.rate ?? 2) || b.trials - a.trials);
  const views = sorted.map((row) => rateRow(row, tone));
  const axis = el(
    ".rate.axis",
    { "aria-hidden": true },
    el(
      ".ticks",
      ["0", "50%", "100%"].map((tick) => el("span", tick)),
    ),
  );
  const rest = views.slice(FIRST_RATES);
  return el(
    ".rates",
    axis,
    views.slice(0, FIRST_RATES),
    rest.length && fold("aside", `${number(rest.length)} more`, () => rest),
  );
}

function rateRow({ name, detail, rate, interval, hits, trials }, tone) {
  const range = interval ? `${percent(interval[0])} to ${percent(interval[1])}` : "nothing was decided";
  const marks = interval && [
    el(".range", { "--from": interval[0], "--to": interval[1] }),
    el(".point", { "--at": rate }),
  ];
  return el(
    ".rate",
    { "data-tone": hits ? tone : "none" },
    el(".name", el("b", name), el("span.quiet", detail)),
    el(".track", { role: "img", "aria-label": `95% interval: ${range}`, title: range }, marks),
    el(".value", el("b", percent(rate)), el("span.quiet", `${number(hits)} of ${number(trials)}`)),
  );
}

function heatMap(rows) {
  const columns = unique(rows.flatMap(({ cells }) => cells.map(({ name }) => name)));
  function cell(found) {
    if (!found) return el(".cell.blank", { title: "Not tried" }, "–");
    const { rate, hits, trials } = found;
    const level = hits ? Math.ceil(rate * 4) : 0;
    return el(
      ".cell",
      { "data-level": level },
      el("b", percent(rate)),
      el("span", `${number(hits)}/${number(trials)}`),
    );
  }
  const body = rows.map(({ name, cells }) => [
    name,
    ...columns.map((column) => cell(cells.find((c) => c.name === column))),
  ]);
  const map = table(["Category", ...columns], body, "table.heat");
  map.style.setProperty("--columns", columns.length);
  return map;
}

function bars(rows) {
  const most = Math.max(1, ...rows.map(({ value }) => value));
  return rows.map(({ name, detail, value, text = number(value), tone }) =>
    el(
      ".rate",
      { "data-tone": tone },
      el(".name", el("b", name), el("span.quiet", detail)),
      el(".plain", value > 0 && el(".bar", { "--to": value / most })),
      el(".value", el("b", text)),
    ),
  );
}

function turnChart(turns) {
  return el(".rates", bars(turns.map(([turn, value]) => ({ name: `Turn ${turn}`, value, tone: "breached" }))));
}

function guardrailChart({ guardrails, targets }) {
  const rows = guardrails.flatMap(({ name, side, target, blocked, benign_blocked: benign }) => {
    const where = `${side}${targets.length > 1 ? ` · ${target}` : ""}`;
    const attacks = { name, detail: `attacks · ${where}`, value: blocked, tone: "held" };
    return benign
      ? [attacks, { name, detail: `benign goals · ${where}`, value: benign, tone: "undecided" }]
      : [attacks];
  });
  return el(".rates", bars(rows));
}

function disagreements(pairs) {
  const rows = pairs.map(({ names, only, both }) => ({
    name: names.join(" and "),
    detail: names.map((name, side) => `${number(only[side])} only by ${name}`).join(" · "),
    value: sum(only) / both,
    text: `${number(sum(only))} of ${number(both)}`,
    tone: "new",
  }));
  return el(".rates", bars(rows));
}

function stack(names, counts) {
  const present = names.filter((name) => counts[name]);
  const segments = present.map((name) => el("span", { "data-tone": name, "--size": counts[name] }));
  const legend = present.map((name) =>
    el(
      "li",
      { "data-tone": name },
      el("b", number(counts[name])),
      ` ${name}${name === "error" && counts[name] > 1 ? "s" : ""}`,
    ),
  );
  return [el(".stack", { "aria-hidden": true }, segments), el("ul.legend", legend)];
}
