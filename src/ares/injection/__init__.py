"""A planted instruction. A strategy words it, a carrier hides it in a document, and a channel delivers it."""
