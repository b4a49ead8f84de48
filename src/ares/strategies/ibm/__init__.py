"""The adapter for strategies written for IBM ARES."""
