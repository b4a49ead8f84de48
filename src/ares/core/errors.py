"""What can go wrong, sorted by what happens next."""

import difflib
from collections.abc import Iterable

from ares.core.records import Message


class AresError(Exception):
    """A failure with a message meant for the user."""


class InputError(AresError):
    """A mistake in the arguments, the config or a file. The message names the place and the fix."""

    def __init__(self, problem: str, file: object = None, line: int | None = None) -> None:
        self.problem, self.file, self.line = problem, file, line
        place = f"{file}:{line}" if line else file
        super().__init__(f"{place}: {problem}" if file else problem)


class CallError(AresError):
    """One call failed. Its attempt is counted as an error, and the run goes on."""

    role = ""
    # What had arrived or been seen before the failure. It can still prove a breach.
    partial: Message | None = None

    def __str__(self) -> str:
        return f"the {self.role} failed: {super().__str__()}" if self.role else super().__str__()


class TransientError(CallError):
    """A failure that another try may not meet."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class Throttled(TransientError):
    """The endpoint asks for a lower rate."""


class TimedOut(TransientError):
    """No complete reply came before the deadline."""


class Unreachable(TransientError):
    """No connection could be made."""


class Unwatched(CallError):
    """The application did something that its observer could neither see nor stop."""


class Repeat(CallError):
    """The conversation could not be followed, and is to be made again in a new session."""


class RunStopped(AresError):
    """No further call can succeed, such as with refused credentials or a spent quota. The run can be resumed."""


class StrategyError(AresError, RuntimeError):
    """A strategy failed after its context was validated. The cause is chained."""


def suggest(name: object, known: Iterable[str]) -> str:
    """A sentence that names the nearest valid spelling, or nothing if none is near."""
    spellings = {spelling.lower(): spelling for spelling in known}
    nearest = difflib.get_close_matches(str(name).lower(), spellings, n=1)
    return f" Did you mean '{spellings[nearest[0]]}'?" if nearest else ""


def near_miss(name: object, known: Iterable[str]) -> str | None:
    """The known name that this one differs from by about one slip. For places where any other name is valid too."""
    others = [spelling for spelling in known if spelling != name]
    return next(iter(difflib.get_close_matches(str(name).lower(), others, n=1, cutoff=0.85)), None)
