// What changed since a baseline: one line for the first screen, and what is no longer plainly open.
const FIRST_CHANGES = 5;
const MOST_CHANGES_PRINTED = 30;
const CHANGES = {
  fixed: ["Fixed", "Each was tried again. Its call was denied, or its weakness held too often for that to be chance."],
  unconfirmed: ["Unconfirmed", "These differ from the baseline, which may be chance."],
  untested: ["Not tested again", "These are not known to be fixed."],
};
const GONE = {
  fixed: "Its attacks were made again, and no longer work.",
  unconfirmed: "It did not show this time. That may be chance, or another weakness may hide it.",
  untested: "Not all of its attacks were made again, so it is not known to be fixed.",
};

function baselineLine({ baseline: { folder, started, counts }, trial }) {
  const each = Object.entries(counts).map(([standing, findings]) => {
    const text = `${number(findings)} ${standing}`;
    return findings ? link({ standing }, text) : text;
  });
  const name = [folder && [" ", el("code", folder)], ` of ${moment(started)}: `];
  return [
    trial ? "Since the run" : "Since the baseline",
    name,
    each.map((one, place) => [place ? ", " : "", one]),
    ".",
  ];
}

// The baseline's weaknesses that this run did not find.
function goneList({ baseline: { gone } }) {
  function goneCard(weakness) {
    const { change, findings } = weakness;
    const heading = cardHeading(weakness, GONE[change], tag(change), `${number(findings)} before`);
    return el(".weakness.gone", el(".heading", heading));
  }
  return gone.length && el(".panel", shortList(".weaknesses", gone.map(goneCard), FIRST_WEAKNESSES));
}

function changeLists({ baseline: { lists } }, attempts, run) {
  const isOnPage = new Set(attempts.map(({ attack }) => attack));
  function item({ id, target, strategy, goal, why }) {
    const on = run.severalTargets && target;
    const title = isOnPage.has(id) ? link({ finding: id, on }, goal) : goal;
    const about = [`${strategy} on ${target}`, id, why].filter(Boolean).join(" · ");
    return el("li", el("p.goal", title), el("p.quiet", about));
  }
  return Object.entries(CHANGES).map(([change, [title, caption]]) => {
    const { count: total, rows } = lists[change];
    const items = rows.map(item);
    for (const one of items.slice(MOST_CHANGES_PRINTED)) one.classList.add("on-screen");
    const first = (shown, where) => shown < total && el(`p.quiet.${where}`, `These are the first ${number(shown)}.`);
    const notes = [first(rows.length, "on-screen"), first(MOST_CHANGES_PRINTED, "on-paper")];
    const list = total && [shortList("ul.changes", items, FIRST_CHANGES), notes];
    return (total || change === "fixed") && card(`${title}: ${number(total)}`, caption, list);
  });
}
