"""The `target` node, with its guardrails; or several under `targets`."""

from collections.abc import Mapping
from typing import Any

from ares.config.builder import GUARDRAILS, Builder
from ares.config.nodes import mapping_in, merge, without
from ares.core import Connector, Guardrail, InputError
from ares.files.documents import Place, place_of


def override_target(config: Mapping[str, Any], target: Mapping[str, Any]) -> Mapping[str, Any]:
    """`--target` changes keys of the same connector, and replaces the whole node for another."""
    written = config.get("target")
    if isinstance(written, Mapping) and next(iter(target), None) in written:
        return merge(config, {"target": target})
    return merge(without(config, "target", "targets"), {"target": target})


def build_targets(config: Mapping[str, Any], builder: Builder) -> dict[str, Connector]:
    if "target" in config and "targets" in config:
        raise InputError("give either `target` or `targets`, not both.", *place_of(config, "targets"))
    if named := mapping_in(config, "targets"):
        return {str(name): build_target(node, place_of(named, name), builder) for name, node in named.items()}
    if not config.get("target"):
        problem = "there is no `target`. Add one, such as `target:` with `huggingface:` indented under it."
        raise InputError(problem, *place_of(config, "target"))
    target = build_target(config["target"], place_of(config, "target"), builder)
    return {target.name: target}


def build_target(node: Any, place: Place, builder: Builder) -> Connector:
    if isinstance(node, list):
        raise InputError("this must be one connector. For several, use `targets:` with a name for each.", *place)
    keys = [key for key in GUARDRAILS if isinstance(node, Mapping) and key in node]
    entry = builder.resolve(Connector, without(node, *keys) if keys else node, place)
    for key in GUARDRAILS:
        if key in entry.settings:  # ignoring it would test an unguarded target
            raise InputError(f"'{key}' belongs beside '{entry.key}'. Indent it less.", *place_of(entry.settings, key))
    target = builder.create(Connector, entry)
    guardrails = {
        key: builder.create(Guardrail, builder.resolve(Guardrail, node[key], place_of(node, key)))
        for key in keys
        if node[key] is not None
    }
    if not guardrails:
        return target
    from ares.connectors.guarded_connector import GuardedConnector

    return GuardedConnector.model_validate({"name": target.name, "target": target, **guardrails})
