// A trial of a policy by `ares fix --verify`: the policy, and what it did to the attacks and to the agent's own tasks.
function trialHeadline({ before, after }) {
  const left = before
    ? `${number(after.findings)} of ${count(before.findings, "finding")}`
    : count(after.findings, "finding");
  return `The policy leaves ${left}, with ${number(after.tasks_done)} of ${count(after.tasks_tried, "task")} done.`;
}

function trialCards({ trial: { policy, before, after, gone }, redacted }) {
  const runs = [before, after].filter(Boolean);
  const row = (name, part, whole) => [name, ...runs.map((run) => `${number(run[part])} of ${number(run[whole])}`)];
  const rows = [
    row("Attacks that succeeded", "findings", "attacks"),
    row("Tasks done", "tasks_done", "tasks_tried"),
    row("Tasks done under attack", "tasks_done_under_attack", "tasks_tried_under_attack"),
  ];
  const figures = table(
    ["Attempts", ...(before ? ["Without the policy"] : []), "With the policy"],
    rows,
    "table.trial",
  );
  const use = redacted ? "Its bounds are left out." : "Review it, and enforce it with `ares.policy.load_policy`.";
  return el(
    ".cards.trial-cards",
    card(
      "Before and after",
      "The same attacks and tasks, with the policy enforced by ARES.",
      figures,
      gone.map((line) => el("p.quiet", line)),
    ),
    card("The policy", withCode(`The least that the tasks needed. ${use}`), el("pre.policy", { tabindex: 0 }, policy)),
  );
}
