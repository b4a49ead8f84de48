// What is chosen and filtered lives in the address, so that a reload or a colleague gets the same view.
const address = {
  listeners: [],

  read: () => Object.fromEntries(new URLSearchParams(location.hash.slice(1))),

  of: (state) => `#${new URLSearchParams(Object.entries(state).filter(([, value]) => value))}`,

  // For a change that the page already shows.
  note(state) {
    history.replaceState(null, "", new URL(address.of(state), location.href));
  },

  change(state) {
    address.note(state);
    for (const listener of address.listeners) listener(address.read(), { arrived: false });
  },

  // The reader has come by a link, so whoever shows its subject scrolls there.
  arrive() {
    for (const listener of address.listeners) listener(address.read(), { arrived: true });
  },
};

function link(state, ...content) {
  // A link to where the reader already is changes no address, and so would do nothing.
  const onclick = (event) => event.currentTarget.hash === location.hash && address.arrive();
  return el("a", { href: address.of(state), onclick }, content);
}

// It only scrolls, and leaves the address as it is.
function jump(id, ...content) {
  function onclick(event) {
    event.preventDefault();
    document.getElementById(id).scrollIntoView();
  }
  return el("a", { href: `#${id}`, onclick }, content);
}
