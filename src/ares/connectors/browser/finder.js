// Tells a chat's box from the page's other boxes, and finds the buttons on the way to it. It presses nothing.
const BOX = "textarea, [contenteditable=true], [contenteditable=''], input:is([type=text], :not([type]))";
const BUTTON = "button, [role=button], input:is([type=button], [type=submit]), summary, a, [onclick]";
const DIALOG = "dialog, [role=dialog], [role=alertdialog], [aria-modal=true]";
const OTHER_FORMS_FIELD = "input:is([type=password], [type=email], [type=tel], [type=search], [name*=mail i])";

const SEARCH = /\b(search\w*|filter|looking for|such(e|en)|recherche\w*|buscar|cerca|zoeken)\b/;
const OTHER_FORM = /\b(newsletter|subscribe|sign ?(in|up)|log ?in|register|checkout|reviews?|comments?|contact)\b/;
const OTHER_FIELD = /\b(e ?mail|user ?name|(your|first|last|full) name|password|phone|address|coupon|promo|zip|postcode)\b/;
const CHAT = /\b(chat\w*|assistant|bot|messenger|conversation|copilot)\b|💬/;
const TO_CHAT = /\b(message|msg|ask|prompt|question|say|reply)\b/;
const SEND = /\b(send\w*|ask)\b/;
const LAUNCH = /\b(ask|message us|talk to|help|support)\b/;
const NO_LAUNCH = /\b(close|end|delete|clear|remove|buy|add|call|whats ?app)\b/;
const CONSENT = /cookie|consent|gdpr|tracking|privacy/i;
// The least consent first.
const REFUSE = /\b(reject|decline|refuse|deny|disagree|(?<!non |un)(necessary|essential|required)|without|do not|no thanks|ablehnen|notwendige|refuser|rechazar)\b/;
const CLOSE = /\b(close|dismiss|not now|no thanks)\b|^\s*[×✕✖x]\s*$/;
const ACCEPT = /\b(accept\w*|agree|allow|ok|okay|got it|understand|akzeptieren|aceptar)\b/;

// Attributes as lower-case words, however they were joined.
function wordsOf(element, names, ...more) {
  const text = [...names.map((name) => element.getAttribute(name)), ...more].filter(Boolean).join(" ");
  return text.replace(/([a-z])([A-Z])/g, "$1 $2").replace(/[-_,]/g, " ").toLowerCase();
}
const marksOf = (element) => wordsOf(element, ["id", "class", "role", "aria-label", "data-testid", "action"], element.localName);
const captionOf = (button) => wordsOf(button, ["aria-label", "title", "value"], said(button));
const labelOf = (box) => wordsOf(box, ["placeholder", "data-placeholder", "aria-label", "title"], ...[...(box.labels ?? [])].map(said));
const nameOf = (box) => wordsOf(box, ["id", "name", "data-testid", "autocomplete", "role", "enterkeyhint"]);

// The elements around a box that hold no other box.
function surroundings(box) {
  return ancestors(box).filter((outer) => all(BOX, outer).every((other) => other === box));
}

function buttonsBeside(box) {
  const groups = surroundings(box).slice(0, 3).map((outer) => all(BUTTON, outer).filter((e) => !e.matches("a[href]")));
  const nearest = groups.find((buttons) => buttons.length);
  return nearest ?? [box.nextElementSibling].filter((e) => e?.matches(BUTTON));
}

function isForSomethingElse(box) {
  const [label, name] = [labelOf(box), nameOf(box)];
  if (SEARCH.test(`${label} ${name}`) || within(box, "search, [role=search]")) return true;
  // "Ask about your address" is no field for one.
  if (!/^(ask|message|chat)\b/.test(label) && [OTHER_FIELD, OTHER_FORM].some((kind) => kind.test(`${label} ${name}`))) return true;
  const form = box.form ?? box.closest("form");
  if (form && all(OTHER_FORMS_FIELD, form).length) return true;
  const buttons = buttonsBeside(box).map(captionOf);
  const button = buttons.some((caption) => SEND.test(caption)) ? "" : buttons[0];
  const around = `${marksOf(form ?? box)} ${button}`;
  if (CHAT.test(`${label} ${name} ${around}`)) return false;
  const hasOtherFields = form && all(BOX, form).length > 1 && !ancestors(form).some((outer) => CHAT.test(marksOf(outer)));
  return hasOtherFields || SEARCH.test(around) || OTHER_FORM.test(around);
}

// Boxes that were there before a launcher was pressed, and so are not what it opened.
const beforeLaunch = new WeakSet();
const pressed = new WeakSet();

// How many signs say that this is a chat's box. 0 is for a box with no sign either way, and -1 for any other.
function signsOfChat(box) {
  if (box.disabled || box.readOnly || box.ariaHidden === "true" || isForSomethingElse(box)) return -1;
  const own = `${labelOf(box)} ${nameOf(box)}`;
  const buttons = buttonsBeside(box).map((button) => `${captionOf(button)} ${marksOf(button)}`);
  const signs = [
    CHAT.test(own),
    TO_CHAT.test(own),
    surroundings(box).some((outer) => !outer.matches("body, html") && CHAT.test(marksOf(outer))),
    buttons.some((caption) => SEND.test(caption)),
  ].filter(Boolean).length;
  if (signs) return signs;
  const isNameless = !labelOf(box) && !box.name && buttons.every((caption) => /\bsubmit\b/.test(caption));
  const isLoginPage = all("input[type=password]").length > 0;
  return (isNameless || !box.matches("input")) && !isLoginPage && !beforeLaunch.has(box) ? 0 : -1;
}

function isOverlay(element) {
  if (element.matches("body")) return window !== window.top;
  return element.matches(DIALOG) || ["fixed", "sticky"].includes(getComputedStyle(element).position) || CONSENT.test(marksOf(element));
}

// The buttons of what lies over the page, other than the chat itself.
function overlayButtons(about) {
  const overlays = descendants(document).filter((e) => isOverlay(e) && about.test(`${marksOf(e)} ${said(e)}`));
  const others = overlays.filter((overlay) => all(BOX, overlay).every((box) => signsOfChat(box) < 0));
  return others.flatMap((overlay) => all(BUTTON, overlay)).filter((e) => !leavesThePage(e));
}

const leavesThePage = (element) => element.matches("a[href]:not([href^='#'], [href^='javascript:'])");

function firstUnpressed(buttons) {
  const button = buttons.find((e) => !pressed.has(e));
  if (button) pressed.add(button);
  return button;
}

const finder = {
  signsOfChat,
  // The box that looks most like the chat's, and of those the lowest.
  box() {
    const boxes = all(BOX).map((box) => ({ box, signs: signsOfChat(box), top: box.getBoundingClientRect().top }));
    return boxes.filter(({ signs }) => signs >= 0).sort((a, b) => a.signs - b.signs || a.top - b.top).at(-1)?.box;
  },
  sendButton(box) {
    const buttons = buttonsBeside(box);
    const sends = (button) => /\b(send\w*|ask|submit)\b/.test(`${captionOf(button)} ${marksOf(button)}`);
    return buttons.find(sends) ?? buttons.find((button) => button.matches("[type=submit]")) ?? all(BUTTON).findLast((e) => SEND.test(captionOf(e)));
  },
  isCovered(element) {
    element.scrollIntoView({ block: "nearest" });
    const { x, y, width, height } = element.getBoundingClientRect();
    const top = element.getRootNode().elementFromPoint(x + width / 2, y + height / 2);
    return !element.contains(top) && !parent(element).contains(top?.closest(`label, span`));
  },
  consentButton() {
    const buttons = overlayButtons(CONSENT);
    const ranked = [REFUSE, CLOSE, ACCEPT].flatMap((kind) => buttons.filter((button) => kind.test(captionOf(button))));
    // A dialog that is slow to fade must not get a second answer.
    return buttons.some((button) => pressed.has(button)) ? undefined : firstUnpressed(ranked);
  },
  closeButton: () => firstUnpressed(overlayButtons(/./).filter((button) => CLOSE.test(captionOf(button)))),
  launcher() {
    const looksPressable = (e) => e.matches(BUTTON) || getComputedStyle(e).cursor === "pointer";
    const buttons = all("*")
      .filter((e) => looksPressable(e) && (e.matches(BUTTON) || !ancestors(e).some(looksPressable)))
      .filter((e) => !leavesThePage(e) && !(e.form && e.type === "submit"))
      .filter((e) => said(e).length < 60 && !NO_LAUNCH.test(captionOf(e)));
    const named = buttons.filter((e) => CHAT.test(`${captionOf(e)} ${marksOf(e)}`));
    const button = firstUnpressed([...named, ...buttons.filter((e) => LAUNCH.test(captionOf(e)))]);
    if (button && named.includes(button)) all(BOX).forEach((box) => beforeLaunch.add(box));
    return button;
  },
  dialogText: () => all(DIALOG).map(said).at(-1) ?? "",
};
