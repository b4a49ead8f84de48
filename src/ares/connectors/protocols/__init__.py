"""Applications whose protocol fixes all but their address."""
