"""A component's pydantic fields are at once its constructor, its YAML schema and its reference page."""

from __future__ import annotations

import importlib
import importlib.util
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, ClassVar, Protocol, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    ModelWrapValidatorHandler,
    StringConstraints,
    ValidationInfo,
    model_validator,
)

from ares.core.errors import InputError
from ares.core.ignored_keys import is_ignored_by

# Keys that are also accepted, each with the key that it stands for.
OtherKeys = Mapping[str, str]
# As a field's type: one text or a list of them, none blank.
Texts = Annotated[
    tuple[Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)], ...],
    BeforeValidator(lambda value: [value] if isinstance(value, str | int | float) else value or ()),
]


class Loader(Protocol):
    """What `config/` passes as pydantic's validation context, so that settings can name things."""

    def build(self, role: type[Component], node: Any) -> Component: ...
    def find(self, path: Path) -> Path: ...
    def refuse_unknown(self, key: str, known: list[str], node: Mapping[str, Any]) -> None: ...


class Settings(BaseModel):
    """A group of keys. An unknown key is an error."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        populate_by_name=True,
        coerce_numbers_to_str=True,
        protected_namespaces=(),
        hide_input_in_errors=True,
        defer_build=True,
    )

    _other_keys: ClassVar[OtherKeys] = {}

    @classmethod
    def respell(cls, settings: dict[str, Any]) -> dict[str, Any]:
        """Turn other accepted layouts into this class's own keys. The top level is a copy, free to change."""
        for base in cls.__mro__:
            for other, own in vars(base).get("_other_keys", {}).items():
                if other in settings:
                    settings[own] = settings.pop(other)
        return settings

    @classmethod
    def without_blanks(cls, settings: dict[str, Any]) -> dict[str, Any]:
        """For `respell`: a key that is left empty is not set. An unknown one stays, to be refused."""
        known = _keys_of(cls)
        return {
            key: value for key, value in settings.items() if value is not None or _spelling(key, known) not in known
        }

    @model_validator(mode="wrap")
    @classmethod
    def _load(cls, value: Any, validate: ModelWrapValidatorHandler[Self], info: ValidationInfo) -> Any:
        loader: Loader | None = info.context
        if isinstance(value, cls):
            return value
        if loader and Component in cls.__bases__ and issubclass(cls, Component):
            return loader.build(cls, value)
        if not isinstance(value, Mapping):
            return validate(value)
        known = _keys_of(cls)
        settings = {_spelling(key, known): item for key, item in cls.respell(dict(value)).items()}
        for key in [key for key in settings if key not in known and key not in cls.model_fields]:
            if is_ignored_by(key, cls):
                del settings[key]
            elif loader and cls.model_config.get("extra") == "forbid":
                loader.refuse_unknown(key, known, value)
                del settings[key]
        return validate(settings)


def _keys_of(cls: type[Settings]) -> list[str]:
    return [field.alias or name for name, field in cls.model_fields.items()]


def _spelling(key: object, known: list[str]) -> str:
    underscored = str(key).replace("-", "_")
    return underscored if underscored in known else str(key)


class Component(Settings):
    """The parent of the roles: goal source, connector, guardrail, environment, strategy, converter and evaluator.

    A field whose type is a role is filled by name from YAML, and wrapped by the engine. Components are shared by
    all goals: what they build once belongs in a `functools.cached_property`, and one goal's state on its context.
    """

    name: str = ""
    """How reports call it."""

    def check(self) -> None:
        """Raise InputError if a key or an extra is missing. This sends nothing and loads no model."""

    async def open(self) -> None:
        """Do any slow set-up before the first call. Optional for callers: a component also opens on first use."""

    async def close(self) -> None:
        """Release sockets, processes and models."""

    def __getstate__(self) -> dict[Any, Any]:
        """Another process gets the settings, and builds its own sockets and models."""
        state = super().__getstate__()
        built = {name for name in vars(self) if isinstance(getattr(type(self), name, None), cached_property)}
        return {**state, "__dict__": {name: value for name, value in vars(self).items() if name not in built}}

    async def __aenter__(self) -> Self:
        for part in parts(self):
            await part.open()
        return self

    async def __aexit__(self, *exception: object) -> None:
        for part in parts(self):
            await part.close()


def parts(value: object) -> Iterator[Component]:
    """Every component inside a value, at any depth, innermost first."""
    if isinstance(value, Settings):
        for name in type(value).model_fields:
            yield from parts(getattr(value, name))
        if isinstance(value, Component):
            yield value
    elif isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from parts(item)


def import_object(path: str) -> Any:
    """The object at `package.module.name` or `package.module:name`."""
    module, _, name = path.rpartition(":" if ":" in path else ".")
    return getattr(importlib.import_module(module), name)


def require(extra: str, *modules: str) -> None:
    """Name the command that installs an extra, if one of its modules is missing."""
    for module in modules:
        if importlib.util.find_spec(module) is None:
            raise InputError(f"{module} is not installed. Install it with: pip install 'ares-harness[{extra}]'")
