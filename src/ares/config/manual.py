"""The reference page and the config's JSON Schema, both made from the components' own fields."""

import json
from typing import Any, Literal, get_args, get_origin

from ares.config.catalogue import ROLES, Catalogue, built_in
from ares.config.intents.application import HELPERS, Application
from ares.config.intents.selection import built_in_intents
from ares.config.plan import RaySettings
from ares.config.reference import ConfigKey, Listed, listing
from ares.core import Component, Connector, Converter, Environment, Evaluator, GoalSource, Guardrail, Strategy

_TITLES: dict[type[Component], str] = {
    Connector: "Connectors",
    Guardrail: "Guardrails",
    Environment: "Environments",
    GoalSource: "Goal sources",
    Strategy: "Strategies",
    Converter: "Converters",
    Evaluator: "Evaluators",
}
_JSON_TYPES = {bool: "boolean", int: "integer", float: "number"}


def _by_class(role: type[Component], catalogue: Catalogue) -> list[list[Listed]]:
    groups: dict[type, list[Listed]] = {}
    for item in listing(role, catalogue):
        if isinstance(item, Listed) and item.name in built_in(ROLES[role].plural):
            groups.setdefault(item.cls, []).append(item)
    return list(groups.values())


def reference_page(catalogue: Catalogue) -> str:
    lines = [
        "# Reference",
        "",
        "Every built-in name and its keys. `ares show reference` prints this page from the code.",
    ]
    for role, title in _TITLES.items():
        common = list(Listed("", role, {}).settings())
        lines += ["", f"## {title}"]
        if common:
            lines += ["", "Each takes these keys.", *_table(common)]
        for group in _by_class(role, catalogue):
            first, others = group[0], ", ".join(f"`{item.name}`" for item in group[1:])
            lines += ["", f"### `{first.name}`", "", first.purpose, "", f"Type: `{first.entry['type']}`."]
            if others:
                lines.append(f"With other defaults: {others}.")
            keys = (
                key._replace(needed=False, value=first.entry[key.name]) if key.name in first.entry else key
                for key in first.settings()
            )
            lines += _table([key for key in keys if key not in common])
    lines += ["", "## Application", "", "The keys under `application`, for the [OWASP intents](owasp.md)."]
    lines += _table(list(Listed("application", Application, {}).settings()))
    return "\n".join(lines)


def _table(keys: list[ConfigKey]) -> list[str]:
    if not keys:
        return []
    lines = ["", "| Key | Default | Meaning |", "|---|---|---|"]
    for key in keys:
        cells = (f"`{key.name}`", _default_of(key), key.description)
        lines.append("| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |")
    return lines


def _default_of(key: ConfigKey) -> str:
    if key.needed:
        return "needed"
    if key.value in (None, "", [], {}):
        return ""
    value = json.dumps(key.value, ensure_ascii=False)
    return "built in" if len(value) > 60 else f"`{value}`"


def json_schema(catalogue: Catalogue) -> dict[str, Any]:
    """For completion and hints in an editor. It allows keys and names that it does not know, such as a plugin's."""
    definitions: dict[str, Any] = {}
    for role in _TITLES:
        names: dict[str, Any] = {}
        for group in _by_class(role, catalogue):
            definitions[group[0].cls.__name__] = _settings_schema(group[0])
            names |= {item.name: _ref(item.cls.__name__) for item in group}
        by_name = {"type": ["object", "string"], "examples": list(names), "properties": names}
        definitions[role.__name__] = by_name
    guardrails = {"input_guardrail": _ref("Guardrail"), "output_guardrail": _ref("Guardrail")}
    beside = {**guardrails, "observe": _ref("Environment"), "users": {"type": "object"}}
    target = {"allOf": [_ref("Connector"), {"properties": beside}]}
    intent = {
        "description": {"type": "string"},
        "report_path": {"type": "string"},
        "goal": _ref("FileAttackGoals"),
        "strategy": _one_or_many("Strategy"),
        "evaluation": _one_or_many("Evaluator"),
    }
    red_teaming = {
        "intent": {"type": ["string", "array"], "examples": list(built_in_intents())},
        "prompts": {"type": ["string", "array"], "description": "A goals file, a URL, or a list of goals."},
        "controls": {"type": "boolean", "description": "False sends no controls."},
        **{helper: _ref("Connector") for helper in HELPERS},
    }
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "ARES config",
        "type": "object",
        "required": ["red-teaming"],
        "properties": {
            "target": target,
            "targets": {"type": "object", "additionalProperties": target},
            "red-teaming": {"type": "object", "properties": red_teaming},
            "application": _settings_schema(Listed("application", Application, {})),
            "connectors": {"type": "object"},
            "ray": _settings_schema(Listed("ray", RaySettings, {})),
        },
        "additionalProperties": {"properties": intent},
        "definitions": definitions,
    }


def _ref(name: str) -> dict[str, Any]:
    return {"$ref": f"#/definitions/{name}"}


def _one_or_many(role: str) -> dict[str, Any]:
    return {"anyOf": [_ref(role), {"type": "array", "items": _ref(role)}]}


def _settings_schema(item: Listed) -> dict[str, Any]:
    fields = {field.alias or name: field for name, field in getattr(item.cls, "model_fields", {}).items()}
    keys = {
        key.name: {"description": key.description, **_type_schema(fields[key.name].annotation)}
        for key in item.settings()
    }
    return {"description": item.purpose, "type": ["object", "null"], "properties": keys}


def _type_schema(annotation: Any) -> dict[str, Any]:
    options = [option for option in get_args(annotation) if option is not type(None)]
    if type(None) in get_args(annotation) and len(options) == 1:
        annotation = options[0]
    if get_origin(annotation) is Literal:
        return {"examples": list(get_args(annotation))}
    if annotation in _TITLES:
        return {"anyOf": [_ref(annotation.__name__), {"type": "null"}]}
    # A text is allowed wherever `${NAME}` may stand.
    return {"type": [_JSON_TYPES[annotation], "string", "null"]} if annotation in _JSON_TYPES else {}
