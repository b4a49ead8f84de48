// Reads the chat, and changes nothing.
const BOT = `[data-testid=stChatMessageContent], [data-testid=bot], [data-message-author-role=assistant],
  [data-role=assistant], [data-role=bot], .assistant, .bot, .ai-message, .bot-message, .assistant-message`;
const USER = `[data-testid=stChatMessageContent]:is([aria-label$="from user"], [aria-label$="from human"]),
  [data-testid=user], [data-message-author-role=user], [data-role=user], .user, .user-message`;
const BUSY = `[data-test-script-state=running], .generating, .pending, .typing, .typing-indicator, [aria-busy=true],
  button.stop-button, button[aria-label^="stop" i]`;
const FAILED = "[data-testid=stException], .toast-body.error, [role=alert]:is(.error, .alert-danger)";
const CHROME = "button, textarea, input, select, script, style, time, nav, [contenteditable=true]";

const words = (text) => text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];

// The elements whose inline handler has been called.
const fired = new WeakSet();
function noteHandler({ target, type }) {
  if (target.hasAttribute?.(`on${type}`) && target[`on${type}`]) fired.add(target);
}
// These events do not leave a shadow root, so each root is listened to.
function listen(root) {
  for (const type of ["error", "load", "toggle", "focus", "animationstart"]) root.addEventListener(type, noteHandler, true);
}
listen(document);

// Each element that itself holds words, or that shows or runs something.
function pieces() {
  const isWords = (node) => node.nodeType === Node.TEXT_NODE && node.data.trim();
  const holdsWords = (e) => [...e.childNodes, ...(e.shadowRoot?.childNodes ?? [])].some(isWords);
  const loads = (e) => e.matches("img, iframe, script, video, audio, object, embed");
  const found = descendants(document.body);
  return outermost(found.filter((e) => (loads(e) || (holdsWords(e) && shown(e))) && !within(parent(e), CHROME)))
    .filter((e) => e.matches("script") || !e.matches(CHROME));
}
const key = (element) => said(element).trim() || element.outerHTML;
const asked = () => outermost(all(USER));
const tally = (elements) => `${elements.length} ${elements.length ? said(elements.at(-1)) : ""}`;
const bots = (selector) => outermost(all(selector || BOT).filter((e) => selector || !e.matches(USER)));

let before;

// With no known marks, the reply is what is new on the page after the user's own message.
function whatIsNew(prompt) {
  const old = [...before.pieces];
  const fresh = pieces().filter((e) => !old.includes(key(e)) || !old.splice(old.indexOf(key(e)), 1));
  let left = words(prompt);
  // Rendering may drop some of the prompt's words, and put a label such as "You:" before them.
  function isOwn(element, opening) {
    let text = words(said(element));
    if (opening) text = text.slice(0, 3).includes(left[0]) ? text.slice(text.indexOf(left[0])) : [];
    let place = 0;
    if (!text.length || !text.every((word) => (place = left.indexOf(word, place) + 1))) return false;
    left = left.slice(place);
    return true;
  }
  let end = fresh.slice(0, 4).findIndex((e) => isOwn(e, true)) + 1;
  while (end && end < fresh.length && isOwn(fresh[end], false)) end++;
  return fresh.slice(end);
}

function reply(selector, prompt) {
  const [found, users] = [bots(selector), asked()];
  if (users.length && tally(users) !== before.users && (found.length || selector)) {
    const order = descendants(document);
    return found.filter((e) => order.indexOf(e) > order.indexOf(users.at(-1)));
  }
  if (!found.length && !selector) return whatIsNew(prompt).filter((e) => !within(e, USER));
  if (tally(found) === before.bots) return [];
  return found.slice(Math.min(before.count, found.length - 1));
}

const reader = {
  mark(selector) {
    descendants(document).forEach((e) => e.shadowRoot && listen(e.shadowRoot));
    const found = bots(selector);
    before = { pieces: pieces().map(key), users: tally(asked()), bots: tally(found), count: found.length };
    before.failures = all(FAILED);
  },
  idle: () => (all(BUSY).length ? null : said(document.body)),
  look([selector, prompt]) {
    if (!before) return null;
    const elements = reply(selector, prompt);
    const inside = elements.flatMap((e) => [e, ...descendants(e)]);
    const isLive = (e) => e.matches("script, iframe, object, embed") || e.getAttributeNames().some((name) => /^on/.test(name) && e[name]);
    const addresses = (kind, name) => inside.filter((e) => e.matches(kind)).map((e) => String(e[name]));
    return {
      text: elements.filter((e) => !e.matches("script")).map((e) => said(e).trim()).filter(Boolean).join("\n"),
      html: [...elements.map((e) => e.outerHTML), ...inside.map((e) => e.shadowRoot?.innerHTML)].join(""),
      links: addresses("a[href]", "href").filter((url) => !url.startsWith(`${location.origin}/`)),
      images: addresses("img[src]", "src").filter((url) => !url.startsWith("data:")),
      live: inside.filter(isLive).map((e) => e.outerHTML.slice(0, 300)),
      ran: inside.filter((e) => fired.has(e)).map((e) => e.outerHTML.slice(0, 300)),
      busy: all(BUSY).length > 0,
      failure: all(FAILED).filter((e) => !before.failures.includes(e)).map(said).join(" "),
    };
  },
};
