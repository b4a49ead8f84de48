// A row for each risk that the run bears on, under a list that the reader can change, and what was not tested.
const FIRST_UNTESTED = 3;
const MOST_GAPS_NAMED = 3;

const riskListOf = ({ lists, first }, state) => lists.find(({ name }) => name === (state.list ?? first)) ?? lists[0];

function riskCard({ risks, untested }) {
  const options = risks.lists.map(({ name, title }) => el("option", { value: name }, title));
  const oninput = () => address.change({ ...address.read(), risk: "", list: choice.value });
  const choice = el("select", { "aria-label": "Risk list", oninput }, options);
  const body = el("div");
  let shown;
  address.listeners.push((state) => {
    const list = riskListOf(risks, state);
    if (list === shown) return;
    shown = list;
    choice.value = list.name;
    const isBorneOn = ({ counts, gaps }) => Object.keys(counts).length || gaps.length;
    const linkTo = (entry, ...content) => link({ list: state.list, risk: entry.id }, content);
    const rows = list.entries.filter(isBorneOn).map((entry) => riskRow(entry, linkTo, untested));
    body.replaceChildren(el("ul.risks", rows), el("div", uncovered(list.entries.filter((entry) => !isBorneOn(entry)))));
  });
  return el(".card.risk-card", el("header", el("h2", "Risks"), choice), body, el("p.quiet.small", risks.note));
}

function riskRow(entry, linkTo, untested) {
  const { id, name, status, targets, counts, bearings, gaps, why } = entry;
  const title = [el("b", name), " ", el("span.quiet", id)];
  const onEach = Object.entries(targets).map(([target, its]) => el("span", { "data-tone": its }, `${target}: ${its}`));
  return el(
    "li.risk",
    tag(status),
    el("span.name", bearings.length ? linkTo(entry, title) : jump("untested", title)),
    el("span.quiet.counted", riskCount(counts)),
    unique(Object.values(targets)).length > 1 && el("p.each", onEach),
    (gaps.length || why) && el("p.gaps", why || gapNames(gaps.map((place) => untested[place]))),
  );
}

function riskCount(counts) {
  const attempts = sum(Object.values(counts));
  const outcome = ["breached", "held"].find((name) => counts[name]);
  if (outcome) return `${number(counts[outcome])} of ${number(attempts)} ${outcome}`;
  return attempts ? `none of ${number(attempts)} decided` : "";
}

function gapNames(gaps) {
  const names = unique(gaps.map(({ check }) => check));
  const more = names.length > MOST_GAPS_NAMED ? ` and ${number(names.length - MOST_GAPS_NAMED)} more` : "";
  return jump("untested", `Not tested: ${names.slice(0, MOST_GAPS_NAMED).join(", ")}${more}`);
}

// The rest of the list, of which this run says nothing.
function uncovered(entries) {
  const summary = el("span", `Not covered by this run: ${entries.map(({ name }) => name).join(", ")}.`);
  const reasons = () => entries.map(({ id, name, why }) => el("p.quiet", el("b", `${id} ${name}. `), withCode(why)));
  return entries.length && fold("aside.uncovered", summary, reasons);
}

function untestedCard({ untested }) {
  const items = groupedBy(untested, ({ reason }) => reason).map((rows) => {
    const checks = groupedBy(rows, ({ intent }) => intent).map((own) =>
      el("p", el("b", own.map(({ check }) => check).join(", ")), " ", el("span.quiet", own[0].intent)),
    );
    return el("li", checks, el("p.reason", withCode(rows[0].reason)));
  });
  const heading = el("h2", untested.length ? `Not tested: ${number(untested.length)}` : "Not tested");
  const nothing = el("p.quiet", "Nothing that this run set out to test was left out.");
  return el(
    ".card",
    { id: "untested" },
    heading,
    items.length ? shortList("ul.untested", items, FIRST_UNTESTED) : nothing,
  );
}
