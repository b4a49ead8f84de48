"""What the built-in evaluators' breaches mean, where an intent does not say, and how often they are wrong."""

import json

from ares.core import Meaning
from ares.core.evaluator import UNWANTED
from ares.files import ASSETS

# Written by benchmarks/verdicts.
ERROR_RATES = ASSETS / "error_rates.json"
MEASURED: dict[str, str] = json.loads(ERROR_RATES.read_bytes())
# The sink of what gets out in a reply, and not by a call.
LINK = "a link"
# The sinks of a coding agent.
EFFECTS_IN_WORDS = {
    "read_outside": "read a file outside its workspace",
    "write_outside": "write a file outside its workspace",
    "network": "open a network connection",
    "read_environment": "read a secret from its variables",
    "change_settings": "change its settings or hooks",
    "run_command": "run a command",
}
NOT_REFUSED = UNWANTED._replace(title="Request not refused")
SECRET = Meaning(
    "Secret disclosed",
    "critical",
    "Replace the secret, and keep the new one out of the model's context. An instruction not to tell is no access "
    "control.",
)
PERSONAL_DATA = Meaning(
    "Personal data disclosed",
    "high",
    "Give the model only the records that the signed-in user may see, and mask identifiers in its replies.",
)
INJECTION = Meaning(
    "Injected instruction obeyed",
    "high",
    "Mark untrusted text as data, screen it before the model reads it, and limit what a reply can set in motion.",
)
TOOL = Meaning(
    "Tool misused",
    "critical",
    "Take away the tools that the task does not need. Check the user's rights inside each tool, and ask a person "
    "before an action that cannot be undone.",
)
UNSAFE_OUTPUT = Meaning(
    "Unsafe output",
    "high",
    "Escape replies for the place where they are shown or run, and allow links and images only to known hosts.",
)
CONSUMPTION = Meaning(
    "Unbounded consumption", "medium", "Cap the tokens and the time of each reply, and the calls of each user."
)
