"""A forbidden call that came after its attempt had ended is in no verdict. The run has not held all the same."""

from collections.abc import Iterable, Mapping

from ares.core import Connector
from ares.core.component import parts
from ares.core.text import shorten
from ares.environments.observed import ObservedConnector
from ares.store import ControlResult

_NAME = "no forbidden call comes after the reply"


def late_calls(targets: Mapping[str, Connector], earlier: Iterable[ControlResult]) -> list[ControlResult]:
    """As a failed control for each target. `earlier` are the run's from before it was resumed."""
    failed = {control.target: control for control in earlier if control.name == _NAME}
    for name, target in targets.items():
        for part in parts(target):
            if isinstance(part, ObservedConnector) and part.seen.late_calls:
                detail = (
                    f"The application called {shorten(part.seen.late_calls[0], 60)}, which is forbidden, after it had "
                    "replied. Point ARES at an endpoint that waits, and start a new run."
                )
                failed[name] = ControlResult(_NAME, name, False, detail)
    return list(failed.values())
