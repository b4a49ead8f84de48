"""A planted instruction: its wording, the document that carries it, the channel that delivers it, and its arrival."""
