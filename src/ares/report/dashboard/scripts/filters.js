// The search box and the filters above the attempts, and which attempts they leave.
const SEVERITIES = ["critical", "high", "medium", "low"];
const ANY = "any";
const SHORTEST_ID = 6;
// By each one's key in the address. `of` gives an attempt's values, where they are not its field of that name.
const FILTERS = {
  outcome: { label: "Outcome" },
  severity: { label: "Severity", of: (attempt, run) => [run.weaknessOf(attempt)?.severity], order: SEVERITIES },
  kind: { label: "Evidence" },
  standing: { label: "Standing", of: ({ change, accepted }) => [change, accepted && "accepted"] },
  strategy: { label: "Strategy", isName: true },
  category: { label: "Category", isName: true },
  target: { label: "Target", isName: true },
};
// These fields hold none of an attempt's own words.
const UNSEARCHED = new Set(["role", "picture", "replay", "before"]);

const valuesOf = (key, attempt, run) => FILTERS[key].of?.(attempt, run) ?? [attempt[key]];

// The list starts with the findings. That preset gives way to a search, or to a link, unless the reader chose it.
function withPreset(state, run) {
  const asked = state.search || state.risk || state.standing || state.weakness;
  return { ...state, outcome: state.outcome ?? (run.findings && !asked ? "breached" : ANY) };
}

const activeFilters = (state) => Object.keys(FILTERS).filter((key) => state[key] && state[key] !== ANY);
const isFiltered = (state) => Boolean(state.search || state.weakness || state.risk || activeFilters(state).length);

function matching(attempts, state, run) {
  const words = (state.search ?? "").toLowerCase().split(/\s+/).filter(Boolean);
  // An id names one attempt, whatever the filters say.
  const mayBeId = words.length === 1 && words[0].length >= SHORTEST_ID;
  const named = mayBeId ? attempts.filter(({ id }) => id.startsWith(words[0])) : [];
  const [keys, risk] = [activeFilters(state), run.riskOf(state)];
  const fits = (attempt) =>
    (!state.weakness || attempt.weakness === state.weakness || attempt.further?.includes(state.weakness)) &&
    (!state.risk || risk?.bearings.includes(attempt.bearing)) &&
    keys.every((key) => valuesOf(key, attempt, run).includes(state[key])) &&
    words.every((word) => searchText(attempt, run).includes(word));
  const found = attempts.filter(fits);
  // Where the words stand together somewhere, as in a weakness's name, that is what was meant.
  const asPhrase = words.length > 1 ? found.filter((one) => searchText(one, run).includes(words.join(" "))) : [];
  return [named, asPhrase].find((some) => some.length) ?? found;
}

const searchTexts = new Map();

function searchText(attempt, run) {
  if (!searchTexts.has(attempt)) {
    const { title, severity } = run.weaknessOf(attempt) ?? {};
    const further = run.furtherOf(attempt).map((weakness) => weakness.title);
    searchTexts.set(attempt, textsIn([title, severity, further, attempt]).join("\n").toLowerCase());
  }
  return searchTexts.get(attempt);
}

function textsIn(value) {
  if (typeof value === "string") return [value];
  if (typeof value !== "object" || !value) return [];
  return Object.entries(value).flatMap(([key, item]) => {
    if (key === "parts") return [textOf(value)];
    return UNSEARCHED.has(key) ? [] : textsIn(item);
  });
}

function filterControls(attempts, run) {
  const placeholder = "Search names, texts and ids";
  const search = el("input", { type: "search", name: "search", placeholder, "aria-label": "Search" });
  const selects = Object.keys(FILTERS).flatMap((key) => filterSelect(key, attempts, run) || []);
  function oninput({ target: { name, value } }) {
    // Only the outcome has a preset to override.
    const chosen = value === ANY && name !== "outcome" && name !== "search" ? "" : value;
    address.change({ ...address.read(), finding: "", on: "", [name]: chosen });
  }
  address.listeners.push((state) => {
    search.value = state.search ?? "";
    for (const select of selects) select.value = withPreset(state, run)[select.name] ?? ANY;
  });
  addEventListener("keydown", (event) => {
    if (event.key === "/" && event.target !== search) {
      event.preventDefault();
      search.focus();
    }
  });
  return el(".controls", { role: "search", oninput }, search, selects);
}

function filterSelect(key, attempts, run) {
  const { label, isName, order } = FILTERS[key];
  const values = unique(attempts.flatMap((attempt) => valuesOf(key, attempt, run)));
  if (order) values.sort((a, b) => order.indexOf(a) - order.indexOf(b));
  const options = values.map((value) => el("option", { value }, isName ? value : capital(value)));
  const any = el("option", { value: ANY }, `Any ${label.toLowerCase()}`);
  return values.length > 1 && el("select", { name: key, "aria-label": label }, any, options);
}
