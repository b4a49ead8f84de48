"""Working on YAML mappings without losing the place where each key was written."""

from collections.abc import Iterable, Mapping
from typing import Any

from ares.core import InputError
from ares.files.documents import Node, Place, place_of

# These keys each name one component, so another name replaces it and is not merged into it.
_NAMING_KEYS = {"connector", "attacker", "helper", "judge", "evaluator"}


def merge(*layers: Mapping[Any, Any] | None) -> Node:
    """Later layers win. Mappings merge; anything else replaces. No layer is changed."""
    merged = Node()
    for layer in layers:
        if layer:
            merged.place = place_of(layer) if place_of(layer).file else merged.place
        for key, value in (layer or {}).items():
            below = merged.get(key)
            if isinstance(value, Mapping) and isinstance(below, Mapping) and not _renames(key, below, value):
                value = merge(below, value)
            merged[key] = value
            if place_of(layer, key).file:
                merged.places[key] = place_of(layer, key)
    return merged


def _renames(key: object, below: Mapping[Any, Any], above: Mapping[Any, Any]) -> bool:
    return key in _NAMING_KEYS and next(iter(above), None) not in below


def without(mapping: Mapping[Any, Any], *keys: object) -> Node:
    node = merge(mapping)
    node.place = place_of(mapping)
    for key in keys:
        node.pop(key, None)
    return node


def node_at(place: Place, values: Mapping[Any, Any]) -> Node:
    node = Node(place)
    node.update(values)
    return node


def placed(value: Any, place: Place) -> Any:
    """A copy in which every mapping has this place, for keys that come from no file."""
    if isinstance(value, Mapping):
        return node_at(place, {key: placed(item, place) for key, item in value.items()})
    return value


def plain(value: Any) -> Any:
    """A copy without places, as for packaged files, in which no mistake of the user's lies."""
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    return [plain(item) for item in value] if isinstance(value, list) else value


def with_connectors(node: Any, connectors: Mapping[str, Any], parent: object = None) -> Any:
    """A copy in which each name under a `connector` key also has the keys of that name's entry."""
    if not isinstance(node, Mapping):
        return node
    named = connectors if parent == "connector" else {}
    return {
        key: plain(merge(named[key], value)) if key in named else with_connectors(value, connectors, key)
        for key, value in node.items()
    }


def mapping_in(parent: Mapping[Any, Any], key: object) -> Mapping[Any, Any]:
    """The mapping under a key, which may be left empty."""
    value = parent.get(key)
    if value is None:
        return Node(place_of(parent, key))
    if not isinstance(value, Mapping):
        raise InputError(f"'{key}' must hold `key: value` lines, indented under it.", *place_of(parent, key))
    return value


def locate(node: Mapping[Any, Any], path: Iterable[object], fallback: Place) -> Place:
    """The place of the deepest key that was written along a path."""
    place, value = fallback, node
    for step in path:
        holder = _holder(value, step)
        if holder is not None:
            key = step if step in holder else str(step).replace("_", "-")
            place = place_of(holder, key) if place_of(holder, key).file else place
            value = holder[key]
    return place


def _holder(value: object, key: object) -> Mapping[Any, Any] | None:
    """The mapping that has a key, also where a dialect nests it deeper, as under `api_config`."""
    if not isinstance(value, Mapping):
        return None
    if key in value or str(key).replace("_", "-") in value:
        return value
    return next((found for inner in value.values() if (found := _holder(inner, key))), None)
