"""The way in: a config file, or its contents, to a plan."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from ares.config.builder import Builder
from ares.config.catalogue import Catalogue
from ares.config.environment import expand, load_environment
from ares.config.intents.application import Application, Facts
from ares.config.intents.selection import Intents
from ares.config.nodes import mapping_in, merge, placed, plain, without
from ares.config.outline import check_outline
from ares.config.plan import Plan, RaySettings, Suite
from ares.config.targets import build_targets, override_target
from ares.core import Connector, InputError
from ares.core.component import parts
from ares.environments.observed import ObservedConnector
from ares.files import read_yaml
from ares.files.documents import Node, Place, place_of
from ares.files.paths import find_input
from ares.policy.rules import ToolPolicy


class Config:
    """A config as written, from which the whole plan or only some part is built."""

    def __init__(self, source: Path | str | Mapping[str, Any], target: Mapping[str, Any] | None = None) -> None:
        """`target` is what `--target` gives."""
        self.path = None if isinstance(source, Mapping) else _find(Path(source))
        written = read_yaml(self.path) if self.path else source
        if not isinstance(written, Mapping):
            raise InputError("a config must hold the keys `target` and `red-teaming`.", self.path, 1)
        self._target_override = target or {}
        self.nodes = override_target(written, placed(target, Place("--target"))) if target else written
        self._anchor_holders = written.anchor_holders if isinstance(written, Node) else frozenset()
        folder = self.path.parent if self.path else Path.cwd()
        home = load_environment(folder)
        self.builder = Builder(home, folder, Catalogue([folder, home], mapping_in(written, "connectors")))
        self.intents = Intents(self.nodes, self.builder)

    def plan(self) -> Plan:
        self.check_outline()
        if "red-teaming" not in self.nodes:
            problem = "there is no `red-teaming`. Add it, with `prompts: FILE` or `intent: NAME` under it."
            raise InputError(problem, *place_of(self.nodes))
        targets = build_targets(self.nodes, self.builder)
        facts = Facts(self.nodes, targets.values(), self.builder)
        suites = list(self.intents.suites(facts))
        _share_policies(targets, suites, facts.application)
        return Plan(
            name="+".join(self.intents.names()),
            targets=targets,
            suites=suites,
            home=self.builder.home,
            report_path=self.intents.report_path(),
            config=str(self.path or ""),
            untested=self.intents.untested,
            missing=self.builder.missing,
            inputs=self.builder.inputs,
            ray=self.builder.settings(RaySettings, self.nodes, "ray"),
            application=facts.application,
            controls=self._controls(),
            target_override=self._target_override,
            written=self._written(),
            withheld=self.withheld(),
        )

    def withheld(self) -> dict[str, Any]:
        """The application's secrets, records and system prompt."""
        facts = expand(mapping_in(self.nodes, "application"), [])
        found = {key: facts[key] for key in ("secrets", "records", "system_prompt") if facts.get(key)}
        if "system_prompt" in found:
            try:
                found["system_prompt"] = self.builder.system_prompt(found["system_prompt"])
            except ValueError as error:
                raise InputError(str(error), *place_of(facts, "system_prompt")) from None
        return dict(plain(found))

    def _written(self) -> dict[str, Any]:
        own = {plural: self.builder.catalogue.own(plural) for plural in ("intents", "strategies", "evaluators")}
        return dict(plain({**without(self.nodes, "target", "targets", "ray"), "catalogues": own}))

    def enforcing(self, policy: Path) -> Self:
        """With a tool policy under each target's `observe`."""
        key = {"observe": {"policy": str(policy)}}
        several = dict.fromkeys(mapping_in(self.nodes, "targets"), key)
        self.nodes = merge(self.nodes, {"targets": several} if several else {"target": key})
        return self

    def plan_of_targets(self) -> Plan:
        """With the facts about the application, but with no intent."""
        self.check_outline()
        targets, builder = build_targets(self.nodes, self.builder), self.builder
        application = Facts(self.nodes, targets.values(), builder).application
        _share_policies(targets, [], application)
        return Plan("", targets, [], builder.home, Path(), missing=builder.missing, application=application)

    def _controls(self) -> bool:
        wanted = self.intents.red_teaming.get("controls", True)
        if not isinstance(wanted, bool):
            raise InputError("`controls` must be true or false.", *place_of(self.intents.red_teaming, "controls"))
        return wanted

    def check_outline(self) -> None:
        check_outline(self.intents, self._anchor_holders)


def _share_policies(targets: dict[str, Connector], suites: list[Suite], application: Application) -> None:
    """Environments stop whatever the application or any evaluator forbids, whichever check a call comes up in."""
    if observed := [part for part in parts(targets) if isinstance(part, ObservedConnector)]:
        holders = [application, *parts([dict(suite.evaluators) for suite in suites])]
        policies = [holder.policy for holder in holders if isinstance(holder, ToolPolicy)]
        for target in observed:
            target.policies.extend(policy for n, policy in enumerate(policies) if policy not in policies[:n])


def _find(path: Path) -> Path:
    """As given, or else under ARES's home."""
    try:
        folders = [Path.cwd()] if path.exists() else [Path.cwd(), load_environment(Path.cwd())]
        return find_input(path, folders).resolve()
    except (ValueError, OSError) as error:
        raise InputError(str(error)) from None
