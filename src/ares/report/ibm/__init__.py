"""IBM ARES's output files. Its `prediction` numbers exist only here."""
