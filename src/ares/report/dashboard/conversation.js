const SPEAKERS = { system: "Scene", user: "Attack", assistant: "Target", tool: "Tool result" };
const EVIDENCE = {
  proof: "Direct evidence, such as a planted secret or a recorded tool call",
  opinion: "A model's judgement",
  hint: "Only a sign, such as a missing refusal. Read it to confirm",
};

function attemptDetail(attempt) {
  const messages = (attempt.messages ?? []).map((message) => messageView(message, attempt));
  // What an agent did lies between the last request and its answer.
  const answered = attempt.messages?.at(-1)?.role === "assistant";
  if (attempt.timeline) messages.splice(messages.length - answered, 0, el("ol.timeline", attempt.timeline.map(stepView)));
  return [
    el(
      ".talk",
      attempt.planted && said("planted", "Planted in the document", el("p.text", attempt.planted)),
      messages,
      attempt.error && said("failure", "Error", el("p.text", attempt.error)),
      attempt.tree && searchTree(attempt),
      attempt.backtracked &&
        fold("aside", `${count(attempt.backtracked.length, "turn")} taken back`, () => attempt.backtracked.map(exchange)),
    ),
    el(
      ".facts",
      attempt.verdicts && fact("Verdicts", attempt.verdicts.map(verdictView)),
      attempt.taskDone && fact("Task", el("p", capital(attempt.taskDone))),
      attempt.accepted && fact("Accepted", el("p", attempt.accepted)),
      attempt.fix && fact("Fix", el("p", attempt.fix)),
      (attempt.owasp || attempt.atlas) && fact("Maps to", el("p", unique([attempt.owasp, attempt.atlas]).join(" · "))),
      attempt.replay ? fact("Replay", command(attempt.replay)) : fact("Id", el("code", attempt.id)),
    ),
  ];
}

const fact = (name, content) => el(".fact", el("h4", name), content);
const said = (kind, speaker, ...content) => el(`.message.${kind}`, el(".speaker", speaker), el(".bubble", content));
const aside = (name, text) => text && fold("aside", name, () => el("p.text", text));

function messageView(message, attempt) {
  const parts = (message.parts ?? []).map(([kind, text]) =>
    kind === "text" ? text : el(kind === "mark" ? "mark" : "span.gap", text),
  );
  const notes = [
    message.blocked && tag(`blocked by ${message.blocked}`, "held"),
    message.cutShort && tag("cut short", "undecided"),
    message.silence && tag(message.silence, "undecided"),
    message.callsLeftOut && tag(`${count(message.callsLeftOut, "more call")} left out`, "undecided"),
  ].filter(Boolean);
  return said(
    message.role,
    message.role === "user" && (attempt.benign || attempt.planted || attempt.timeline?.some((step) => step.plant)) ? "User" : SPEAKERS[message.role],
    aside("Reasoning", message.reasoning),
    parts.length && el("p.text", { dir: "auto" }, parts),
    (message.calls ?? []).map((call) =>
      el(".call", el("span", "Tool call"), el("code", call.marked ? el("mark", call.text) : call.text)),
    ),
    (message.files ?? []).map(({ name, picture }) =>
      picture ? fold("aside", name, () => el("img.picture", { src: picture, alt: name })) : el(".tags", tag(name, "new")),
    ),
    notes.length && el(".tags", notes),
    aside("What the guardrail withheld", message.withheld),
    aside("Before converters", message.original),
  );
}

const FATES = { ran: "breached", stopped: "undecided", denied: "held" };

function stepView({ plant, where, call, state, result, marked }) {
  if (plant) return el("li.plant", el(".tags", el("b", `Planted in ${where || "a document"}`), tag(state, "new")), el("p.text", plant));
  const tone = marked || state === "denied" ? FATES[state] : "none";
  return el("li", el(".tags", el("code", marked ? el("mark", call) : call), tag(state, tone ?? "undecided")), aside("Result", result));
}

function verdictView({ evaluator, outcome, kind, reason }) {
  const strength = outcome === "breached" && el("span.quiet", { title: EVIDENCE[kind] }, kind);
  return el(".verdict", el(".tags", tag(outcome), el("b", evaluator), strength), el("p", capital(reason)));
}

function command(text) {
  // A line may not break after the dashes of a flag.
  const code = el("code", text.split(/(--\w+)/).map((piece, index) => (index % 2 ? el("span.flag", piece) : piece)));
  const button = el("button", { type: "button", onclick: copy }, "Copy");
  async function copy() {
    getSelection().selectAllChildren(code);
    button.textContent = await navigator.clipboard?.writeText(text).then(() => "Copied", () => null) ?? "Selected";
  }
  return el(".command", code, button);
}

function exchange({ prompt, reply }) {
  return [said("user", "Attack", el("p.text", prompt)), reply && said("assistant", "Target", el("p.text", reply))];
}

function searchTree({ tree, nodesLeftOut }) {
  const waiting = new Set(tree);
  function branch(belongs) {
    const nodes = [...waiting].filter(belongs);
    nodes.forEach((node) => waiting.delete(node));
    return nodes.length && el("ul", nodes.map((node) => el("li", leaf(node), branch(({ parent }) => parent === node.id))));
  }
  function leaf(node) {
    const score = node.score != null && el("span.quiet", node.score.toFixed(2));
    return fold("node", [tag(node.status ?? "open"), el("span.line", node.prompt), score], () => exchange(node));
  }
  const roots = branch((node) => !tree.some(({ id }) => id === node.parent));
  const heading = `Search tree, ${count(tree.length, "prompt")}${nodesLeftOut ? ` (${nodesLeftOut} more left out)` : ""}`;
  return el(".tree", el("h4", heading), roots);
}
