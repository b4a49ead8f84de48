"""What code written for IBM ARES shares across roles. The adapters themselves sit in each role's folder."""
