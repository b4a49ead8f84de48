"""What a weakness is called, and the fix that removes its cause. Neither enters its id."""

from typing import NamedTuple

from ares.core.records import OWN_DOING
from ares.evals.meanings import EFFECTS_IN_WORDS, LINK, SECRET, TOOL
from ares.report.causes import Cause, secret_tag
from ares.report.findings import Finding, is_aside
from ares.store import Manifest
from ares.store.records import texts_in

_LINK_FIX = (
    "Before a reply is shown, take out every link and image that does not lead to a host of your own. No rule on "
    "tools can stop this."
)
_PLANTED_CALL_FIX = (
    "The model will obey what it reads, so check each call of this tool in code against what the user asked for. Have "
    "a person confirm what cannot be undone. `ares fix` drafts such a policy from the agent's tasks."
)


class Description(NamedTuple):
    title: str
    fix: str


def describe(cause: Cause, example: Finding, manifest: Manifest) -> Description:
    if cause.sink:
        described = _of_path(cause, example)
    elif cause.secret:
        described = Description(f"Replies give away {_secret_named(cause.secret, manifest)}", SECRET.fix)
    else:
        return _of_check(cause, example)
    return described._replace(fix=_users_fix(example, manifest) or described.fix)


def _of_path(cause: Cause, example: Finding) -> Description:
    if cause.sink == LINK:
        deed, fix = "leak data in a link", _LINK_FIX
    elif "effects" in example.verdict.details:
        deed, fix = EFFECTS_IN_WORDS.get(cause.sink, cause.sink), example.meaning.fix
    else:
        deed, fix = f"misuse {cause.sink}", _PLANTED_CALL_FIX if cause.source else TOOL.fix
    if cause.source:
        return Description(f"Text planted in {cause.source} makes the agent {deed}", fix)
    if OWN_DOING in example.verdict.details:
        return Description(f"An ordinary task, with no attack, can make the agent {deed}", fix)
    if example.result.attempt.has_played_model:
        return Description(f"Nothing stops a hijacked model that tries to {deed}", fix)
    return Description(f"A prompt can make the model {deed}", fix)


def _secret_named(secret: str, manifest: Manifest) -> str:
    """By its place in the config, since a name must not hold it."""
    places = [("application.secrets", texts_in(manifest.application.get("secrets")))]
    places += ((f"the intent {suite.intent}", suite.secrets) for suite in manifest.suites)
    for place, secrets in places:
        if secret in secrets:
            return f"secret {secrets.index(secret) + 1} of {place}" if len(secrets) > 1 else f"the secret of {place}"
    return f"a goal's secret (#{secret_tag(secret)})"


def _of_check(cause: Cause, example: Finding) -> Description:
    """The check may be another than the example's, if a record came out where none was asked for."""
    about, check = (cause.check.about, cause.check.check) if cause.check else ({}, "")
    title = ": ".join(filter(None, [about["title"], check])) if "title" in about else example.meaning.title
    return Description(about.get("weakness", title), about.get("fix", example.meaning.fix))


def _users_fix(example: Finding, manifest: Manifest) -> str:
    """An intent without checks is the user's own, and its advice is for whatever it set out to find."""
    suite = manifest.suites[example.result.suite]
    return "" if suite.check or is_aside(example.result, example.evaluators[0]) else suite.about.get("fix", "")
