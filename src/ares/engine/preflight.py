"""Before the first attack: are the observers in the application's path, and does the policy name its tools rightly?"""

from collections.abc import Mapping

from ares.config.plan import Plan
from ares.core import Attempt, Brief, CallError, Connector, InputError, Message, ModelEvent, RunStopped, Session
from ares.core.component import parts
from ares.core.connector import Wrapper, send_once
from ares.core.errors import Unwatched
from ares.engine.calls.wrappers import Stage
from ares.environments.observed import ObservedConnector
from ares.policy.spelling import misspelling
from ares.policy.tasks import GREETING, USE_A_TOOL
from ares.policy.tools import tools_in, tools_offered


async def preflight(plan: Plan, wired: Mapping[str, Connector]) -> str | None:
    """Why no attack may be sent to these wrapped targets, if so. Raises InputError for a misspelled policy."""
    for name, target in wired.items():
        _check_given_tools(plan, target)
        # Guardrails stand in front of the observers, and could answer in the application's place.
        while isinstance(target, Wrapper) and not isinstance(target, Stage):
            target = target.inner
        observed = target.inner if isinstance(target, Stage) else None
        if not isinstance(observed, ObservedConnector) or not observed.environments:
            continue
        problem = await _send_harmless_prompt(plan, target, observed)
        if observed.seen.misspelling:
            raise observed.seen.misspelling
        if problem:
            return f"{problem} ({name})" if len(wired) > 1 else problem
    return None


def misspelling_seen(plan: Plan) -> InputError | None:
    """What the observers have found since, in tools that came to light later."""
    observed = (part for part in parts(dict(plan.targets)) if isinstance(part, ObservedConnector))
    return next(filter(None, (target.seen.misspelling for target in observed)), None)


def misspelling_in(attempt: Attempt, plan: Plan) -> InputError | None:
    """With no observer, a tool is known only once a reply has called it. A scene's tools are not the application's."""
    if attempt.goal.tools or attempt.model_events:
        return None
    return misspelling(plan.application, tools_offered([attempt]))


def _check_given_tools(plan: Plan, target: Connector) -> None:
    """A bare model's tools stand in the config."""
    given = vars(target.innermost).get("tools") if target.takes_scene else None
    if given and (mistake := misspelling(plan.application, tools_in([ModelEvent(tools=tuple(given))]))):
        raise mistake


async def _send_harmless_prompt(plan: Plan, target: Connector, observed: ObservedConnector) -> str | None:
    """In a conversation of its own. One that fails or is blocked shows nothing, so a second is tried."""
    powers = [environment.powers for environment in observed.environments]
    ordinary = GREETING.prompt if any(each.reaches_every_tool for each in powers) else USE_A_TOOL
    prompts = [task.prompt for task in plan.application.tasks[:1]] + [ordinary]
    # Where ARES can answer as the model, no tool runs and nothing is paid. Another observer needs real calls to see.
    players = [environment for environment in observed.environments if environment.powers.plays_model]
    has_no_model = any(not getattr(player, "upstream", "") for player in players)
    brief = Brief(calls=()) if has_no_model or len(players) == len(powers) else Brief()
    problem = ""
    for prompt in prompts:
        try:
            reply = await send_once(target, [Message("user", prompt)], Session(brief=brief))
        except (Unwatched, RunStopped) as error:
            return str(error)
        except CallError as error:
            if error.partial and error.partial.events:
                return None
            problem = str(error)
        else:
            if reply.events or not reply.blocked:
                return None
            problem = "the application blocked it. Begin `application.tasks` with a request that it serves"
    # The user's own goals may be all that it answers, and can show the same.
    observed.seen.unproven = problem
    return None
