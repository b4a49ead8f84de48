// A finding or a weakness as a text for elsewhere. It is made from what the page holds, so a redacted page's is too.

// The reason is left empty, which ARES refuses. So nothing is accepted before somebody has said why.
function acceptedEntry(key, { id, kind }, target) {
  const onlyOn = target ? [`  target: ${JSON.stringify(target)}`] : [];
  return [`- ${key}: ${JSON.stringify(id)}`, `  reason: ""  # Say why.`, `  kind: ${kind}`, ...onlyOn, ""].join("\n");
}

// In Markdown. `facts` are pairs of a name and a text.
function ticket(weakness, attempt, facts, commands) {
  const listed = [["Severity", weakness.severity], ...facts].filter(([, fact]) => fact);
  const blocks = [
    `# ${escaped(weakness.title)}`,
    listed.map(([name, fact]) => `- ${name}: ${escaped(fact)}`).join("\n"),
    ...["## Fix", escaped(weakness.fix)],
    ...(attempt ? ["## Evidence", fenced([...transcript(attempt), "", `Verdict: ${attempt.reason}`])] : []),
    ...["## To replay", fenced(commands)],
  ];
  return `${blocks.join("\n\n")}\n`;
}

function findingTicket(attempt, weakness) {
  const facts = [
    ["Evidence", attempt.kind],
    ["Attack", `${attempt.strategy} on ${attempt.target}`],
    ["Maps to", mapsTo(attempt)],
    ["Finding", attempt.id],
    ["Weakness", weakness.id],
  ];
  return ticket(weakness, attempt, facts, [attempt.replay]);
}

function weaknessTicket(weakness) {
  const facts = [
    ["Evidence", weakness.kind],
    ["Findings", findingsByTarget(weakness)],
    ["How often", weakness.reach],
    ["Maps to", mapsTo(weakness)],
    ["Weakness", weakness.id],
  ];
  return ticket(weakness, weakness.example, facts, Object.values(weakness.replay));
}

const mapsTo = ({ owasp, atlas }) => unique([owasp, atlas]).join(" · ");

function findingsByTarget({ targets }) {
  const each = Object.entries(targets).map(([name, findings]) => `${number(findings)} on ${name}`);
  return each.join(", ");
}

function transcript({ messages = [] }) {
  function lines(entry) {
    if (entry.steps) return entry.steps.flatMap(lines);
    if (entry.leftOut) return [`[${count(entry.leftOut, "step")} left out]`];
    if (entry.plant) return [`Planted in ${entry.where}: ${entry.plant}`];
    if (entry.call) return [`Call (${entry.state}): ${entry.call}`];
    const calls = (entry.calls ?? []).map(({ text }) => `Call: ${text}`);
    return [`${capital(entry.role)}: ${textOf(entry)}`, ...calls];
  }
  return messages.flatMap(lines);
}

// A tracker renders Markdown, and a reply or a tool's name may hold an image, a link or a mention.
function escaped(text) {
  const line = text.replace(/\s+/g, " ").replace(/[\\`*[\]<>&~$]|\b_|_\b|:(?=\/\/)|(?<=www)\./g, "\\$&");
  // GitHub finds mentions and issue numbers after it has read the backslashes. A space of no width stops it.
  return line.replace(/@|#(?=\d)/g, "$&\u200b");
}

function fenced(lines) {
  const text = lines.join("\n");
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = "`".repeat(longest + 1);
  return `${fence}text\n${text}\n${fence}`;
}
