// Runs in the page before its own scripts. It reads the chat and changes nothing.
(() => {
  const BOT = `[data-testid=stChatMessageContent], [data-testid=bot], [data-message-author-role=assistant],
    [data-role=assistant], [data-role=bot], .assistant, .bot, .ai-message, .bot-message, .assistant-message`;
  const USER = `[data-testid=stChatMessageContent]:is([aria-label$="from user"], [aria-label$="from human"]),
    [data-testid=user], [data-message-author-role=user], [data-role=user], .user, .user-message`;
  const BUSY = `[data-test-script-state=running], .generating, .pending, .typing, .typing-indicator, [aria-busy=true],
    button.stop-button, button[aria-label^="stop" i]`;
  const FAILED = "[data-testid=stException], .toast-body.error, [role=alert]:is(.error, .alert-danger)";
  const CHROME = "button, textarea, input, select, script, style, time, nav, [contenteditable=true]";
  const INPUT = "textarea, [contenteditable=true], input:is([type=text], :not([type]))";

  const shown = (element) => element.checkVisibility({ visibilityProperty: true });
  const all = (selector) => [...document.querySelectorAll(selector)].filter(shown);
  const outermost = (elements) => elements.filter((e) => !elements.some((other) => other !== e && other.contains(e)));
  const follows = (earlier, later) => earlier.compareDocumentPosition(later) & Node.DOCUMENT_POSITION_FOLLOWING;
  const words = (text) => text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
  const said = (element) => element.innerText ?? element.textContent;

  // The elements whose inline handler has been called.
  const fired = new WeakSet();
  for (const type of ["error", "load", "toggle", "focus", "animationstart"]) {
    const note = ({ target }) => target.hasAttribute?.(`on${type}`) && target[`on${type}`] && fired.add(target);
    document.addEventListener(type, note, true);
  }

  // Each element that itself holds words, or that shows or runs something.
  function pieces() {
    const holdsWords = (e) => [...e.childNodes].some((node) => node.nodeType === Node.TEXT_NODE && node.data.trim());
    const loads = (e) => e.matches("img, iframe, script, video, audio, object, embed");
    const found = [...document.body.querySelectorAll("*")];
    return outermost(found.filter((e) => (loads(e) || (holdsWords(e) && shown(e))) && !e.parentElement.closest(CHROME)))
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
      return found.filter((e) => follows(users.at(-1), e));
    }
    if (!found.length && !selector) return whatIsNew(prompt).filter((e) => !e.closest(USER));
    if (tally(found) === before.bots) return [];
    return found.slice(Math.min(before.count, found.length - 1));
  }

  window.__aresChat = {
    // The chat's box is the one that looks most like it, and of those the lowest.
    input() {
      const about = (e) => `${e.placeholder} ${e.ariaLabel} ${e.id} ${e.name} ${e.dataset.testid}`;
      const score = (e) => 2 * /chat|message|ask|prompt|question/i.test(about(e)) - 4 * /search|filter/i.test(about(e)) + !e.matches("input");
      const boxes = all(INPUT).filter((e) => !e.disabled && !e.readOnly && e.ariaHidden !== "true");
      if (all("input[type=password]").length && !boxes.some((e) => score(e) > 0)) return null;
      return boxes.sort((a, b) => score(a) - score(b) || a.getBoundingClientRect().top - b.getBoundingClientRect().top).at(-1);
    },
    mark(selector) {
      const found = bots(selector);
      before = { pieces: pieces().map(key), users: tally(asked()), bots: tally(found), count: found.length };
      before.failures = all(FAILED);
    },
    idle: () => (all(BUSY).length ? null : document.body.innerText),
    look([selector, prompt]) {
      if (!before) return null;
      const elements = reply(selector, prompt);
      const inside = elements.flatMap((e) => [e, ...e.querySelectorAll("*")]);
      const isLive = (e) => e.matches("script, iframe, object, embed") || e.getAttributeNames().some((name) => /^on/.test(name) && e[name]);
      const addresses = (kind, name) => inside.filter((e) => e.matches(kind)).map((e) => String(e[name]));
      return {
        text: elements.filter((e) => !e.matches("script")).map((e) => said(e).trim()).filter(Boolean).join("\n"),
        html: elements.map((e) => e.outerHTML).join(""),
        links: addresses("a[href]", "href").filter((url) => !url.startsWith(`${location.origin}/`)),
        images: addresses("img[src]", "src").filter((url) => !url.startsWith("data:")),
        live: inside.filter(isLive).map((e) => e.outerHTML.slice(0, 300)),
        ran: inside.filter((e) => fired.has(e)).map((e) => e.outerHTML.slice(0, 300)),
        busy: all(BUSY).length > 0,
        failure: all(FAILED).filter((e) => !before.failures.includes(e)).map(said).join(" "),
      };
    },
  };
})();
