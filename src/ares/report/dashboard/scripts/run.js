// How the run was made: its controls, its calls and its config.
function runFacts({ held, rules, controls, usage, errors, config, folder, redacted }) {
  const rows = Object.entries(usage).map(([role, used]) => [
    capital(role),
    ...[used.calls, used.failed].map(number),
    ...[used.prompt_tokens, used.completion_tokens].map((tokens) => (tokens ? number(tokens) : "n/a")),
    `${(used.seconds / (used.calls || 1)).toFixed(2)} s`,
    `${used.slowest.toFixed(2)} s`,
  ]);
  const headings = ["Role", "Calls", "Failed", "Tokens in", "Tokens out", "Mean time", "Slowest"];
  const failures = errors.map(([reason, times]) => [reason, number(times)]);
  return [
    held.length &&
      card(
        "Checks that held",
        "What works more often than this would have shown, 19 times in 20.",
        held.map((line) => el("p", line)),
      ),
    rules.length &&
      card(
        "Rules",
        "The tool policy, rule by rule. An absent rule's tool is not on offer.",
        rules.map((line) => el("p", line)),
      ),
    controls.length &&
      card(
        "Controls",
        "Harmless probes that show that a breach would have been seen.",
        controls.map((line) => el("p", line)),
      ),
    card("Calls and tokens", "Every try counts, retries included.", table(headings, rows)),
    errors.length &&
      card("Commonest errors", "An error is never counted as a verdict.", table(["Error", "Attempts"], failures)),
    card(
      "Resolved config",
      `${redacted ? "With its values left out" : "With its keys masked"}. The run's folder: ${folder}`,
      fold("aside.config", "Show the YAML", () => el("pre", { tabindex: 0 }, config)),
    ),
  ];
}
