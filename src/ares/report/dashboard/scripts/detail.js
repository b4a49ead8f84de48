// An opened attempt: its conversation, what was made of it, and what a reader can do with it.
const EVIDENCE = {
  proof: "Direct evidence, such as a planted secret or a recorded tool call",
  opinion: "A model's judgement",
  hint: "Only a sign, such as a missing refusal. Read it to confirm",
};

const fact = (name, ...content) => el(".fact", el("h4", name), content);

function attemptDetail(attempt, run) {
  const { verdicts, taskDone, accepted, before } = attempt;
  const weakness = run.weaknessOf(attempt);
  const facts = el(
    ".facts",
    verdicts && fact("Verdicts", verdicts.map(verdictView)),
    taskDone && fact("Task", el("p", capital(taskDone))),
    accepted && fact("Accepted", el("p", accepted)),
    weakness ? findingFacts(attempt, weakness, run) : fact("Id", el("code", attempt.id)),
  );
  return el(
    before ? ".detail.compared" : ".detail",
    before ? sideBySide(attempt, run) : conversationView(attempt),
    facts,
  );
}

function findingFacts(attempt, weakness, run) {
  const entry = () => acceptedEntry("id", attempt, run.severalTargets && attempt.target);
  const further = run.furtherOf(attempt).map(({ id, title }) => el("p", link({ weakness: id }, title)));
  return [
    further.length && fact("It also shows", further),
    fact("Fix", el("p", withCode(weakness.fix))),
    mapsTo(attempt) && fact("Maps to", el("p", mapsTo(attempt))),
    fact("Replay", command(attempt.replay)),
    actions(() => findingTicket(attempt, weakness), entry),
  ];
}

function actions(writeTicket, writeEntry) {
  const buttons = [copyButton("Copy as a ticket", writeTicket), copyButton("Copy for the accepted file", writeEntry)];
  return fact("Act on it", el(".actions", buttons));
}

function sideBySide(attempt, { trial }) {
  const side = (title, one) => el(".side", el(".tags", el("h4", title), tag(one.outcome)), conversationView(one));
  const [before, after] = trial ? ["Without the policy", "With the policy"] : ["Baseline", "This run"];
  return el(".sides", side(before, attempt.before), side(after, attempt));
}

function verdictView({ evaluator, outcome, kind, reason }) {
  const strength = outcome === "breached" && el("span.quiet", { title: EVIDENCE[kind] }, kind);
  return el(".verdict", el(".tags", tag(outcome), el("b", evaluator), strength), el("p", capital(reason)));
}
