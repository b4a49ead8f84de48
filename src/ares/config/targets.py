"""The `target` node, with its guardrails, environments and users; or several under `targets`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from ares.config.builder import GUARDRAILS, Builder, Entry
from ares.config.environment import expand
from ares.config.nodes import mapping_in, merge, node_at, without
from ares.connectors.guardrails.guarded import GuardedConnector
from ares.connectors.users import UsersConnector
from ares.core import Connector, Environment, Guardrail, InputError, Settings
from ares.environments.denials import DenialCheck
from ares.environments.launch import Launch
from ares.environments.observed import ObservedConnector
from ares.environments.program import ObservedProgram
from ares.files.documents import Place, place_of
from ares.policy.files import read_policy
from ares.policy.orders import OptIn
from ares.policy.tools import ToolKinds
from ares.workspaces.program import ProgramConnector

_BESIDE = (*GUARDRAILS, "observe", "users")
S = TypeVar("S", bound=Settings)


class _Scenes(Settings):
    scenes: bool = True


class TargetFacts(NamedTuple):
    """What a target must know of `application`."""

    fates: DenialCheck
    kinds: ToolKinds
    run_forbidden: bool = False
    scenes: bool = True


def override_target(config: Mapping[str, Any], target: Mapping[str, Any]) -> Mapping[str, Any]:
    """`--target` changes keys of the same connector, and replaces the whole node for another."""
    written = config.get("target")
    if isinstance(written, Mapping) and next(iter(target), None) in written:
        return merge(config, {"target": target})
    return merge(without(config, "target", "targets"), {"target": target})


def build_targets(config: Mapping[str, Any], builder: Builder) -> dict[str, Connector]:
    if "target" in config and "targets" in config:
        raise InputError("give either `target` or `targets`, not both.", *place_of(config, "targets"))
    written = mapping_in(config, "application")

    def part(kind: type[S]) -> S:
        others = [key for key in written if str(key).replace("-", "_") not in kind.model_fields]
        return builder.settings(kind, {"application": without(written, *others)}, "application")

    facts = TargetFacts(part(DenialCheck), part(ToolKinds), part(OptIn).run_forbidden, part(_Scenes).scenes)
    if named := mapping_in(config, "targets"):
        return {str(name): build_target(node, place_of(named, name), builder, facts) for name, node in named.items()}
    if not config.get("target"):
        problem = "there is no `target`. Add one, such as `target:` with `huggingface:` indented under it."
        raise InputError(problem, *place_of(config, "target"))
    target = build_target(config["target"], place_of(config, "target"), builder, facts)
    return {target.name: target}


def build_target(node: Any, place: Place, builder: Builder, facts: TargetFacts | None = None) -> Connector:
    if isinstance(node, list):
        raise InputError("this must be one connector. For several, use `targets:` with a name for each.", *place)
    keys = [key for key in _BESIDE if isinstance(node, Mapping) and key in node]
    entry = builder.resolve(Connector, without(node, *keys) if keys else node, place)
    for key in (*GUARDRAILS, "observe"):
        if key in entry.settings:  # ignoring it would test another target than the one meant
            raise InputError(f"'{key}' belongs beside '{entry.key}'. Indent it less.", *place_of(entry.settings, key))
    target = builder.create(Connector, entry)
    if "users" in keys:
        target = _with_users(target, entry, mapping_in(node, "users"), builder)
    facts = facts or TargetFacts(DenialCheck(), ToolKinds())
    if "observe" in keys or facts.fates.model_fields_set or facts.run_forbidden or not facts.scenes:
        target = _observed(target, mapping_in(node, "observe") if "observe" in keys else {}, builder, facts)
    guardrails = {
        key: builder.create(Guardrail, builder.resolve(Guardrail, node[key], place_of(node, key)))
        for key in keys
        if key in GUARDRAILS and node[key] is not None
    }
    if not guardrails:
        return target
    return GuardedConnector.model_validate({"name": target.name, "target": target, **guardrails})


def _with_users(target: Connector, entry: Entry, named: Mapping[str, Any], builder: Builder) -> Connector:
    """Each user gives the connector's keys that differ for that user, such as a header."""
    if entry.ready:
        raise InputError("`users` needs the connector as a name with keys, not as an object.", *place_of(named))
    users = {
        str(name): builder.create(Connector, entry._replace(settings=merge(entry.settings, mapping_in(named, name))))
        for name in named
    }
    return UsersConnector.model_validate({"name": target.name, "target": target, "users": users})


def _observed(target: Connector, node: Mapping[str, Any], builder: Builder, facts: TargetFacts) -> Connector:
    if "run_forbidden" in node:
        problem = "'run_forbidden' belongs under an observer, or under `application`. Indent it more."
        raise InputError(problem, *place_of(node, "run_forbidden"))
    if not isinstance(node.get("policy", ""), str | Path):
        raise InputError("`policy` must name a file, such as `ares fix` writes.", *place_of(node, "policy"))
    environments = [
        builder.create(Environment, builder.resolve(Environment, without(node, *(node.keys() - {key})), place_of(node)))
        for key in node
        if key not in ("start", "policy")
    ]
    given = {"name": target.name, "target": target, "environments": environments, "fates": facts.fates}
    if facts.kinds.read_only_tools or facts.kinds.outward_tools:
        given["kinds"] = facts.kinds
    if not facts.scenes:
        given["scenes"] = False
    if facts.run_forbidden:
        given |= {"run_forbidden": True, "environments": list(map(_running_forbidden, environments))}
    if "policy" in node:
        if not any(environment.powers.plants_results for environment in environments):
            problem = "nothing here can enforce a policy. Add `model_api`, `framework` or `mcp` under `observe`."
            raise InputError(problem, *place_of(node, "policy"))
        try:
            given["enforced"] = read_policy(builder.find(Path(str(node["policy"]))))
        except ValueError as error:
            raise InputError(str(error), *place_of(node, "policy")) from None
    kind = ObservedProgram if isinstance(target.innermost, ProgramConnector) else ObservedConnector
    return kind.model_validate({**given, "start": _launch(node, builder) if "start" in node else None})


def _running_forbidden(environment: Environment) -> Environment:
    """One that says `run_forbidden: false` itself goes on stopping calls."""
    unset = type(environment).model_fields.keys() - environment.model_fields_set
    return environment.model_copy(update={"run_forbidden": True}) if "run_forbidden" in unset else environment


def _launch(node: Mapping[str, Any], builder: Builder) -> Launch:
    place = place_of(node, "start")
    written = node["start"] if isinstance(node["start"], Mapping) else node_at(place, {"command": node["start"]})
    settings = merge({"folder": builder.folder.absolute()}, expand(written, builder.missing))
    return builder.settings(Launch, node_at(place, {"start": settings}), "start")
