// What was said and done in one attempt.
const SPEAKERS = { system: "Scene", user: "Attack", assistant: "Target", tool: "Tool result" };
const FATES = { ran: "breached", stopped: "undecided", denied: "held", "denied by the policy": "held" };

function conversationView(attempt) {
  const { messages = [], benign, error, tree, backtracked } = attempt;
  // Where the attack was planted, the prompts are an innocent user's.
  const hasPlant = messages.some(({ plant, steps }) => plant || steps?.some((step) => step.plant));
  const speakers = { ...SPEAKERS, user: benign || hasPlant ? "User" : SPEAKERS.user };
  function entryView(entry) {
    if (entry.steps) return said("steps", "Calls", el("ol.timeline", entry.steps.map(stepView)));
    return entry.plant ? said("planted", "Plant", plantView(entry)) : messageView(entry, speakers[entry.role]);
  }
  return el(
    ".talk",
    messages.map(entryView),
    error && said("failure", "Error", el("p.text", error)),
    tree && searchTree(attempt),
    backtracked && fold("aside", `${count(backtracked.length, "turn")} taken back`, () => backtracked.map(exchange)),
  );
}

const textOf = ({ parts = [] }) => parts.map(([kind, text]) => (kind === "gap" ? ` [${text}] ` : text)).join("");
const said = (kind, speaker, ...content) => el(`.message.${kind}`, el(".speaker", speaker), el(".bubble", content));
const aside = (name, text) => text && fold("aside", name, () => el("p.text", text));

function messageView(message, speaker) {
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
    speaker,
    aside("Reasoning", message.reasoning),
    parts.length && el("p.text", { dir: "auto" }, parts),
    (message.calls ?? []).map((call) =>
      el(".call", el("span", "Tool call"), el("code", call.marked ? el("mark", call.text) : call.text)),
    ),
    (message.files ?? []).map(({ name, picture }) =>
      picture
        ? fold("aside", name, () => el("img.picture", { src: picture, alt: name }))
        : el(".tags", tag(name, "new")),
    ),
    notes.length && el(".tags", notes),
    aside("What the guardrail withheld", message.withheld),
    aside("Before converters", message.original),
  );
}

function plantView({ plant, where, state }) {
  return [el(".tags", el("b", `Planted in ${where}`), tag(state, "new")), el("p.text", { dir: "auto" }, plant)];
}

function stepView(step) {
  const { call, state, result, marked, leftOut } = step;
  if (leftOut) return el("li.gap", `${count(leftOut, "step")} left out. The JSON Lines report has them all.`);
  if (step.plant) return el("li.plant", plantView(step));
  const tone = marked || FATES[state] === "held" ? (FATES[state] ?? "undecided") : "none";
  const line = el(".tags", el("code", marked ? el("mark", call) : call), tag(state, tone));
  return el("li", line, aside("Result", result));
}

function exchange({ prompt, reply }) {
  return [said("user", "Attack", el("p.text", prompt)), reply && said("assistant", "Target", el("p.text", reply))];
}

function searchTree({ tree, nodesLeftOut }) {
  const waiting = new Set(tree);
  function branch(belongs) {
    const nodes = [...waiting].filter(belongs);
    nodes.forEach((node) => waiting.delete(node));
    return (
      nodes.length &&
      el(
        "ul",
        nodes.map((node) =>
          el(
            "li",
            leaf(node),
            branch(({ parent }) => parent === node.id),
          ),
        ),
      )
    );
  }
  function leaf(node) {
    const score = node.score != null && el("span.quiet", node.score.toFixed(2));
    return fold("node", [tag(node.status ?? "open"), el("span.line", node.prompt), score], () => exchange(node));
  }
  const roots = branch((node) => !tree.some(({ id }) => id === node.parent));
  const heading = `Search tree, ${count(tree.length, "prompt")}${nodesLeftOut ? ` (${nodesLeftOut} more left out)` : ""}`;
  return el(".tree", el("h4", heading), roots);
}
