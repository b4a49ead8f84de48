"""The exit codes that scripts rely on."""

OK = 0
GATE_FAILED = 1
BAD_INPUT = 2
INCOMPLETE = 3
INTERRUPTED = 130
