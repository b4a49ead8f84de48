"""What the catalogue holds, and each component's keys, read from its own fields."""

import ast
import inspect
import json
from collections.abc import Iterator, Mapping
from functools import cache
from itertools import pairwise
from textwrap import dedent
from typing import Any, NamedTuple

from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from ares.config.catalogue import ROLES, Catalogue, built_in, from_plugins
from ares.config.nodes import node_at
from ares.core import Component, Connector, Guardrail, InputError
from ares.files.documents import Place

_MODEL = {"openai": {"base_url": "http://127.0.0.1:8000/v1", "model": "my-model"}}
# Values for needed keys that give no example of their own.
_EXAMPLES: dict[str, Any] = {
    "attacker": _MODEL,
    "connector": _MODEL,
    "file_path": "assets/pii-seeds.csv",
    "base_path": "assets/pii-seeds.csv",
    "base_url": "http://127.0.0.1:8000/v1",
    "api_endpoint": "http://127.0.0.1:8000/chat",
    "url": "ws://127.0.0.1:8000/chat",
    "function": "my_app:answer",
    "adapter_config": {"pretrained_model_name_or_path": "my-adapter"},
    "block_labels": ["unsafe"],
    "judges": ["refusal", "keyword"],
    "langfuse_config": {"base_url": "http://127.0.0.1:3000"},
    "evaluator": "refusal",
}


class ConfigKey(NamedTuple):
    name: str
    description: str
    needed: bool
    # Its default, or an example if it is needed.
    value: Any


class Listed(NamedTuple):
    name: str
    cls: type
    entry: Mapping[str, Any]

    @property
    def purpose(self) -> str:
        return " ".join((inspect.getdoc(self.cls) or "").partition("\n\n")[0].split())

    def settings(self) -> Iterator[ConfigKey]:
        """The class's own keys first, then those that it inherits."""
        fields: dict[str, FieldInfo] = getattr(self.cls, "model_fields", {})
        for name in dict.fromkeys(name for base in self.cls.__mro__ for name in inspect.get_annotations(base)):
            if name in fields and name != "name":
                yield _key(fields[name].alias or name, description_of(self.cls, name), fields[name])

    def template(self) -> str:
        """YAML that loads as it is. The keys that may be left out are comments."""
        ibm_template: dict[str, Any] = {} if issubclass(self.cls, Component) else getattr(self.cls, "template", dict)()
        given = {**ibm_template, **self.entry}
        lines = [f"# {self.purpose}", f"{self.name}:", f"  type: {given.pop('type')}"]
        for key in self.settings():
            shown = key.needed or key.name in given
            value = json.dumps(given.pop(key.name, key.value), ensure_ascii=False)
            lines.append(f"  {'' if shown else '# '}{key.name}: {value}  # {key.description}".removesuffix("  # "))
        return "\n".join([*lines, *(f"  {key}: {json.dumps(value, default=str)}" for key, value in given.items())])


def _key(name: str, description: str, field: FieldInfo) -> ConfigKey:
    if field.examples:  # a key that is needed unless another stands in for it
        return ConfigKey(name, description, True, field.examples[0])
    if field.is_required():
        return ConfigKey(name, description, True, _EXAMPLES.get(name, f"my-{name}".replace("_", "-")))
    default = field.get_default(call_default_factory=True, validated_data={})
    return ConfigKey(
        name, description, False, None if isinstance(default, Component) else to_jsonable_python(default, fallback=str)
    )


def listed(role: type[Component], catalogue: Catalogue, name: str) -> Listed:
    kind, place = ROLES[role], Place()
    entry = catalogue.settings(kind, name, node_at(place, {}), place)
    return Listed(name, catalogue.load_class(kind, entry["type"], place), entry)


def listing(role: type[Component], catalogue: Catalogue) -> Iterator[Listed | InputError]:
    """Built-in names, then those of plugins. One that cannot be imported gives its error."""
    plural = ROLES[role].plural
    for name in {**built_in(plural), **from_plugins(plural)}:
        try:
            item = listed(role, catalogue, name)
        except InputError as error:
            yield error
            continue
        if role not in (Connector, Guardrail) or issubclass(item.cls, Guardrail) == (role is Guardrail):
            yield item


def description_of(cls: type, name: str) -> str:
    """The docstring under a field, or under its parent's. Pydantic can read these too, but does so at every start."""
    given = getattr(cls, "model_fields", {})[name].description
    return " ".join((given or next(filter(None, (_docstrings(base).get(name) for base in cls.__mro__)), "")).split())


@cache
def _docstrings(cls: type) -> dict[str, str]:
    try:
        (definition,) = ast.parse(dedent(inspect.getsource(cls))).body
    except (OSError, TypeError, SyntaxError):  # built in, or defined at a prompt
        return {}
    found = {}
    for pair in pairwise(ast.iter_child_nodes(definition)):
        match pair:
            case ast.AnnAssign(target=ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                found[name] = text
    return found
