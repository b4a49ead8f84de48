"""What `ares.compat.classes` lends to our classes: IBM ARES's constructor, template and config class."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import BaseModel, create_model
from pydantic.alias_generators import to_snake

from ares import core
from ares.compat.config import BaseConfig, path_of
from ares.config.catalogue import ROLES
from ares.config.load import Config
from ares.config.reference import listed
from ares.connectors.guarded_connector import GuardedConnector
from ares.connectors.ibm.blocking import Blocking
from ares.engine.ibm import faces
from ares.goals.file_attack_goals import FileAttackGoals

# What IBM ARES's configs must hold beside `type`, with the values that a template shows.
_PATHS: dict[type, dict[str, str]] = {
    core.GoalSource: {"output_path": "assets/attack_goals.json"},
    core.Strategy: {"input_path": "assets/attack_goals.json", "output_path": "assets/attacks.json"},
}


def construct(cls: type, config: Mapping[str, Any] | BaseModel, *arguments: Any, **keywords: Any) -> Any:
    role, given = _role(cls), {key: value for key, value in dict(config).items() if value is not None}
    for key in ("type", *_PATHS.get(role, ())):
        if key not in given:
            raise faces.BadConfig(f"{cls.__name__} needs '{key}' in its config. See {cls.__name__}.template().")
    settings = {**given, "type": path_of(cls)}
    if cls is GuardedConnector:
        return _guarded(settings, *arguments, **keywords)
    if cls is FileAttackGoals:
        return faces.FileGoals(settings)
    if role is core.Strategy:
        return faces.Strategy(settings, *arguments, **keywords, in_stages=True)
    return faces.BY_ROLE[role](settings, *arguments, **keywords)


def template(cls: type) -> dict[str, Any]:
    role, catalogue = _role(cls), Config({}).builder.catalogue
    name = catalogue.name_for(ROLES[role], path_of(cls))
    if name is None:
        return {"type": path_of(cls), "name": to_snake(cls.__name__)}
    item = listed(role, catalogue, name)
    needed = {key.name: key.value for key in item.settings() if key.needed}
    return {"name": name, **_PATHS.get(role, {}), **needed, **item.entry}


@cache
def config_class(cls: type) -> type[BaseConfig]:
    paths: dict[str, Any] = dict.fromkeys(("input_path", "output_path"), (Path | None, None))
    return create_model(f"{cls.__name__}Config", __base__=BaseConfig, type=(str, path_of(cls)), **paths)


def _guarded(settings: dict[str, Any], target: Any, input_guardrail: Any = None, output_guardrail: Any = None) -> Any:
    guards: dict[str, Any] = {}
    for side, guard in (("input_guardrail", input_guardrail), ("output_guardrail", output_guardrail)):
        if guard is not None:
            response = settings.get(f"{side}_response")
            guards[side] = faces.guardrail_behind(guard).model_copy(update={"response": response} if response else {})
    face = Blocking(GuardedConnector(name=settings.get("name", ""), target=faces.connector_behind(target), **guards))
    face.config = BaseConfig(**settings)
    return face


def _role(cls: type) -> type[core.Component]:
    return next(role for role in ROLES if issubclass(cls, role))
