"""The adapters between our connectors and code written for IBM ARES."""
