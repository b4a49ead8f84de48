"""Hides text: keys wherever ARES writes; and, for a shared copy, known secrets and all words that are not ours."""
