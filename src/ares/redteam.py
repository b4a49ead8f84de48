"""IBM ARES's import path."""

from ares.ibm.redteam import RedTeamConfig, RedTeamer

__all__ = ["RedTeamConfig", "RedTeamer"]
