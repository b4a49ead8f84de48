"""IBM ARES's import path."""

from ares.core import AresError

AresException = AresError
