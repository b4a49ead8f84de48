"""What the observers need of a connector that runs a program."""

from ares.core import Connector
from ares.files import InputPath

# In a session's `state`: the scratch that its observers have made ready. In a reply's `extra`: standard error.
SCRATCH, STANDARD_ERROR = "scratch", "standard_error"
SDK_KEYS = ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY")


class ProgramConnector(Connector):
    workspace: InputPath | None = None
    """The folder that is copied afresh for each attempt, and in whose copy the program runs. By default, none."""
