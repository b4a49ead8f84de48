"""Hides text: keys wherever ARES writes, and secrets and personal data in a report that is to be shared."""
