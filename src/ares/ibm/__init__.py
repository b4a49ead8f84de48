"""IBM ARES's Python API, on top of ours. Only its public import paths import this folder."""
