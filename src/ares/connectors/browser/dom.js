// The page as one tree, with its open shadow roots.
const parent = (element) => element.parentElement ?? element.getRootNode().host;
const ancestors = (element) => (parent(element) ? [parent(element), ...ancestors(parent(element))] : []);
const within = (element, selector) => [element, ...ancestors(element)].some((e) => e.matches(selector));
const shown = (element) => element.checkVisibility({ visibilityProperty: true });

// In the order of the page.
function descendants(root) {
  const own = [...root.querySelectorAll("*")].flatMap((e) => (e.shadowRoot ? [e, ...descendants(e.shadowRoot)] : e));
  return root.shadowRoot ? [...descendants(root.shadowRoot), ...own] : own;
}

const all = (selector, root = document) => descendants(root).filter((e) => e.matches(selector) && shown(e));

function outermost(elements) {
  const among = new Set(elements);
  return elements.filter((e) => !ancestors(e).some((outer) => among.has(outer)));
}

function said(element) {
  const own = (node) => node.innerText ?? node.textContent;
  const readable = (node) => node.nodeType === Node.TEXT_NODE || (node.nodeType === Node.ELEMENT_NODE && shown(node));
  const inShadows = [element, ...descendants(element)].flatMap((e) => [...(e.shadowRoot?.childNodes ?? [])]);
  return [element, ...inShadows.filter(readable)].map(own).filter(Boolean).join("\n");
}
