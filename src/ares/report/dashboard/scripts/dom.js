// The only way that the page makes elements. Data becomes text nodes, and is never parsed as HTML.
function el(name, ...content) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag || "div");
  element.classList.add(...classes);
  for (const item of content.flat(Infinity)) {
    if (item instanceof Node || (typeof item === "string" && item)) element.append(item);
    else if (item && typeof item === "object") setAll(element, item);
  }
  return element;
}

function setAll(element, settings) {
  for (const [key, value] of Object.entries(settings)) {
    if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else if (key.startsWith("--")) element.style.setProperty(key, value);
    else element.setAttribute(key, value);
  }
}

const number = (value) => (value ?? 0).toLocaleString("en-US");
const count = (value, noun, plural = `${noun}s`) => `${number(value)} ${value === 1 ? noun : plural}`;
const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
const unique = (values) => [...new Set(values)].filter(Boolean);
const sum = (values) => values.reduce((total, value) => total + (value ?? 0), 0);
const tag = (text, tone = text) => el("span.tag", { "data-tone": tone }, capital(text));
const moment = (written) => `${written.slice(0, 10)} ${written.slice(11, 16)} UTC`;
const withCode = (text) => text.split("`").map((piece, index) => (index % 2 ? el("code", piece) : piece));
const button = (name, onclick, ...content) => el(`button.${name}`, { type: "button", onclick }, content);
const card = (title, caption, ...content) => el(".card", el("h3", title), caption && el("p.quiet", caption), content);
const section = (id, title, ...content) => el("section", { id }, el("h2", title), content);

function groupedBy(items, keyOf) {
  const groups = new Map(items.map((item) => [keyOf(item), []]));
  for (const item of items) groups.get(keyOf(item)).push(item);
  return [...groups.values()];
}

// A rate that is not zero or one is never rounded to look like it.
function percent(rate) {
  if (rate == null) return "n/a";
  if (rate > 0 && rate < 0.01) return "<1%";
  return rate > 0.99 && rate < 1 ? ">99%" : `${Math.round(rate * 100)}%`;
}

function table(headings, rows, name = "table") {
  const head = el(
    "tr",
    headings.map((heading) => el("th", { scope: "col" }, heading)),
  );
  const body = rows.map(([first, ...rest]) =>
    el(
      "tr",
      el("th", { scope: "row" }, first),
      rest.map((cell) => el("td", cell)),
    ),
  );
  return el(".scroll", { tabindex: 0 }, el(name, el("thead", head), el("tbody", body)));
}

// Its content is built when it is first opened, which is what lets thousands of attempts load at once.
function fold(name, summary, build) {
  const details = el(`details.${name}`, el("summary", summary));
  details.fill = () => details.children.length > 1 || details.append(el(".inside", build()));
  details.addEventListener("toggle", details.fill);
  return details;
}

// On a screen, the items after the first few wait behind a button. Paper cannot be clicked, and so has them all.
function shortList(name, items, first) {
  const list = el(name, items);
  const rest = items.slice(first);
  for (const item of rest) item.classList.add("on-paper");
  const more = button("rest", () => list.showAll(), `Show ${number(rest.length)} more`);
  list.showAll = () => {
    for (const item of rest) item.classList.remove("on-paper");
    more.remove();
  };
  return [list, rest.length && more];
}
