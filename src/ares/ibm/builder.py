"""IBM ARES's `build_*` functions. A class written for it comes back as it is, and ours with its blocking face."""

import importlib
import sys
from collections.abc import Mapping, Sequence
from typing import Any

from ares import core
from ares.config.aliases import documented_path
from ares.config.catalogue import ROLES
from ares.config.load import Config
from ares.core.component import import_object
from ares.files.documents import Place
from ares.ibm import faces

Record = dict[str, Any]


def build_connector(config: Mapping[str, Any]) -> Any:
    cls, settings = _class_for(core.Connector, config)
    if issubclass(cls, core.Guardrail):
        return faces.Guardrail(settings)
    return faces.connector(settings) if issubclass(cls, core.Connector) else cls(settings)


def build_connector_for_embeddings(config: Mapping[str, Any]) -> Any:
    cls, settings = _class_for(core.Connector, config)
    if issubclass(cls, core.Component) and cls.__module__.startswith("ares."):
        raise core.InputError(f"{cls.__name__} makes no embeddings. Use HuggingFaceConnectorForEmbeddings.")
    return cls(settings)


def build_goal(config: Mapping[str, Any]) -> Any:
    cls, settings = _class_for(core.GoalSource, config)
    return faces.Goals(settings) if issubclass(cls, core.GoalSource) else cls(settings)


def build_strategy(config: Mapping[str, Any], target: Any) -> Any:
    cls, settings = _class_for(core.Strategy, config)
    return faces.Strategy(settings, target) if issubclass(cls, core.Strategy) else cls(settings, target)


def build_evaluator(config: Mapping[str, Any]) -> Any:
    cls, settings = _class_for(core.Evaluator, config)
    return faces.Evaluator(settings) if issubclass(cls, core.Evaluator) else cls(settings)


class Plugin:
    @staticmethod
    def load(class_name: str, required: Sequence[str] | None = None, reload: bool = False) -> type:
        catalogue = Config({}).builder.catalogue
        role = next((role for role in ROLES.values() if catalogue.name_for(role, class_name)), None)
        try:
            cls: type = catalogue.load_class(role, class_name, Place()) if role else import_object(class_name)
        except AttributeError as error:
            raise ModuleNotFoundError(str(error)) from None
        if role:  # the catalogue gives our own class, which lacks IBM ARES's constructor
            cls = import_object(documented_path(cls))
        if reload:
            cls = getattr(importlib.reload(sys.modules[cls.__module__]), cls.__name__)
        if not issubclass(cls, core.Component) and (
            lacking := [name for name in required or () if not hasattr(cls, name)]
        ):
            raise ModuleNotFoundError(f"{class_name} lacks {', '.join(lacking)}")
        return cls


def _class_for(role: type[core.Component], config: Mapping[str, Any]) -> tuple[Any, Record]:
    builder = Config({}).builder
    entry = builder.resolve(role, config, Place())
    cls = builder.catalogue.load_class(ROLES[role], entry.settings["type"], entry.place)
    return cls, {"name": entry.key, **entry.settings} if issubclass(cls, core.Component) else dict(entry.settings)
