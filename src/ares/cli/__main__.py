import sys

from ares.cli import _console_script

sys.exit(_console_script())
