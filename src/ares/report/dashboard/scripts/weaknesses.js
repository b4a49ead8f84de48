// The weaknesses, each with its fix and its clearest example. Choosing one also narrows the findings to its own.
const FIRST_WEAKNESSES = 15;

function weaknessList(weaknesses, run) {
  const cards = weaknesses.map((weakness) => weaknessCard(weakness, run));
  const [list, more] = shortList(".weaknesses", cards, FIRST_WEAKNESSES);
  address.listeners.push((state, { arrived }) => {
    const chosen = cards[weaknesses.findIndex(({ id }) => id === state.weakness)];
    for (const card of cards) card.open = card === chosen;
    if (chosen?.matches(".on-paper")) list.showAll();
    if (chosen && !state.finding && (arrived || chosen.getBoundingClientRect().top < 0)) chosen.scrollIntoView();
  });
  return el(".panel", list, more);
}

function weaknessCard(weakness, run) {
  const { id, findings, fix } = weakness;
  const counted = run.severalTargets ? findingsByTarget(weakness) : count(findings, "finding");
  const heading = cardHeading(weakness, withCode(`Fix: ${fix}`), standingTags(weakness), counted);
  const card = fold("weakness", heading, () => weaknessDetail(weakness, run));
  card.firstChild.addEventListener("click", (event) => {
    event.preventDefault();
    address.change({ list: address.read().list, weakness: !card.open && id });
  });
  return card;
}

function cardHeading({ severity, title }, note, tags, counted) {
  return [
    el("span.severity", tag(severity)),
    el("span.name", el("b", title), el("span.quiet.note", note)),
    el("span.tags", tags, el("span.quiet.counted", counted)),
  ];
}

function standingTags({ change, standings, isAccepted }) {
  if (isAccepted) return tag("accepted");
  const some = (standing) => standings[standing] && tag(`${number(standings[standing])} ${standing}`, standing);
  return [change && tag(change), change !== "new" && some("new"), some("accepted")];
}

function weaknessDetail(weakness, run) {
  const { findings, fix, reach, replay, example } = weakness;
  const targets = Object.keys(weakness.targets);
  // Accepted on one target, it must still fail the gate if it turns up on another.
  const entries = () =>
    targets.map((target) => acceptedEntry("weakness", weakness, run.severalTargets && target)).join("");
  const facts = el(
    ".facts",
    fact("Fix", el("p", withCode(fix))),
    fact(
      "How often",
      el("p", reach),
      el("p", jump("findings", findings > 1 ? `See its ${number(findings)} findings` : "See its finding")),
    ),
    mapsTo(weakness) && fact("Maps to", el("p", mapsTo(weakness))),
    targets.map((target) => fact(run.severalTargets ? `Replay on ${target}` : "Replay", command(replay[target]))),
    actions(() => weaknessTicket(weakness), entries),
  );
  return el(".detail", exampleView(example), facts);
}

function exampleView(example) {
  if (!example) return el("p.quiet", "Its example did not fit into this page. The JSON Lines report has it.");
  return el(
    ".example",
    el("h4", "Its clearest example"),
    conversationView(example),
    el("p.quiet", capital(example.reason)),
  );
}

function evidenceNote({ figures: { kinds }, errorRates }) {
  const each = Object.keys(EVIDENCE).flatMap((kind) => (kinds[kind] ? count(kinds[kind], kind) : []));
  return each.length && el("p.quiet", [`Evidence: ${each.join(", ")}.`, ...errorRates].join(" "));
}
