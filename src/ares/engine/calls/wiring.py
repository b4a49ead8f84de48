"""Swaps every raw connector in a plan for a wrapped one."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, TypeVar, cast

from ares.config.plan import Plan
from ares.core import Component, Connector, Evaluator, Guardrail, Settings
from ares.core.component import parts
from ares.core.connector import Wrapper
from ares.engine.calls.dispatch import Dispatcher, Endpoint
from ares.engine.calls.wrappers import Journalled, Metered, Repeating, Retrying

T = TypeVar("T")
DEFAULT_CONCURRENCY = 8
LOCAL_CONCURRENCY = 32
# A local model's queue counts toward a call's time, and one batch can take minutes on a CPU.
_LOCAL_TIMEOUT = 3600.0


class Wiring:
    """Connectors with equal settings become one, with one limiter, whatever roles they play."""

    def __init__(self, dispatcher: Dispatcher, concurrency: int | None = None) -> None:
        self.dispatcher, self.concurrency = dispatcher, concurrency
        self.endpoints: list[Endpoint] = []
        self._raw: list[tuple[Mapping[str, Any], Connector]] = []
        self._components: dict[int, Component] = {}

    def plan(self, plan: Plan) -> Plan:
        targets = self.wrap(dict(plan.targets), "target")
        suites = [
            replace(
                suite,
                goals=self.wrap(suite.goals, "attacker"),
                strategies=self.wrap(dict(suite.strategies), "attacker"),
                evaluators=self.wrap(dict(suite.evaluators), "judge"),
            )
            for suite in plan.suites
        ]
        return replace(plan, targets=targets, suites=suites)

    def wrap(self, value: T, role: str) -> T:
        """A copy in which each innermost connector is wrapped. What holds none is returned as it is."""
        inside = [part for part in parts(value) if isinstance(part, Connector) and part is not value]
        wired: Any = value
        if isinstance(value, Connector) and (not inside or (isinstance(value, Wrapper) and value.one_call)):
            return cast("T", self._around(value, role))
        if inside and isinstance(value, Settings):
            if isinstance(value, Guardrail):
                role = "guardrail"
            elif isinstance(value, Evaluator):
                role = "judge"
            wired = value.model_copy()
            for name in vars(value):
                if name in type(value).model_fields:
                    vars(wired)[name] = self.wrap(getattr(value, name), role)
                else:  # a cached property may hold the raw connector
                    del vars(wired)[name]
        elif inside and isinstance(value, dict):
            wired = {key: self.wrap(item, role) for key, item in value.items()}
        elif inside and isinstance(value, list | tuple):
            wired = type(value)(self.wrap(item, role) for item in value)
        self._components.update(
            (id(part), part) for part in ([wired] if inside else parts(value)) if isinstance(part, Component)
        )
        return cast("T", wired)

    async def open(self) -> None:
        for component in self._components.values():
            await component.open()

    async def close(self) -> None:
        for component in reversed(self._components.values()):
            await component.close()

    def _around(self, connector: Connector, role: str) -> Connector:
        settings = {name: getattr(connector, name) for name in type(connector).model_fields if name != "name"}
        identity = {**settings, **(connector.model_extra or {}), "type": type(connector)}
        index = next((index for index, (known, _) in enumerate(self._raw) if known == identity), len(self._raw))
        own = connector.innermost
        if index == len(self._raw):
            default = LOCAL_CONCURRENCY if connector.local else DEFAULT_CONCURRENCY
            limits = [limit for limit in (own.concurrency, self.concurrency) if limit]
            self._raw.append((identity, connector))
            slots = min(limits, default=default)
            slots = min(slots, connector.most_sessions or slots)
            per_worker = (connector.local or not limits) and not own.requests_per_minute
            self.endpoints.append(Endpoint(str(index), slots, own.requests_per_minute, per_worker))
        wrapped = self._raw[index][1]
        self._components.update((id(part), part) for part in parts(wrapped))
        patient = connector.local and "timeout" not in own.model_fields_set
        shared: dict[str, Any] = {
            "name": connector.name,
            "retries": own.retries,
            "timeout": _LOCAL_TIMEOUT if patient else own.timeout,
            "role": role,
            "dispatcher": self.dispatcher,
            "endpoint": self.endpoints[index],
        }
        stages = (Metered, Retrying, Repeating) if isinstance(connector, Wrapper) else (Metered, Retrying)
        for wrapper in (*stages, Journalled):
            wrapped = wrapper.model_construct(below=wrapped, **shared)
        return wrapped
