"""From a node, in any of its shapes, to a component."""

import hashlib
import logging
from collections.abc import Mapping
from inspect import isabstract, iscoroutinefunction
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from pydantic import BaseModel, ValidationError

from ares.config.catalogue import ROLES, Catalogue
from ares.config.environment import expand
from ares.config.nodes import locate, mapping_in, merge, node_at, without
from ares.config.unknown_keys import unknown_key, warn_of_ignored
from ares.core import AresError, Component, Connector, Environment, Evaluator, Guardrail, InputError, Settings, Strategy
from ares.core.errors import near_miss, suggest
from ares.core.ignored_keys import EVALUATOR_MODEL, STRATEGY_MODEL, is_ignored
from ares.files import read_text
from ares.files.documents import Node, Place, place_of
from ares.files.paths import ASSETS, find_input, short_path
from ares.masking.keys import scrub

logger = logging.getLogger(__name__)
C = TypeVar("C", bound=Component)
S = TypeVar("S", bound=Settings)
GUARDRAILS = ("input_guardrail", "output_guardrail")
# An evaluator's keys that the exporter reads, and not the evaluator.
_EXPORT_KEYS = ("metric_function", "prediction_interpretation")
_MODEL_OF: dict[type[Component], str] = {Strategy: STRATEGY_MODEL, Evaluator: EVALUATOR_MODEL}
_IBM_HOOKS = ("generate", "batch_generate", "attack", "run", "_load_data_from_source", "evaluate")
# Pydantic's names for the branches of a union, which are no keys of the user's.
_UNION_BRANCH = ("function-", "constrained-", "lax-or-strict", "list[", "tuple[", "dict[", "literal[")
_NO_KEYS = ("str", "int", "[key]")


class Entry(NamedTuple):
    """A node with its catalogue entries merged in."""

    key: str
    settings: Mapping[str, Any]
    place: Place
    # The component itself, where a config made in Python holds one.
    ready: Component | None = None


class Builder:
    """Also the `Loader` through which pydantic fills the fields that hold components and paths."""

    def __init__(self, home: Path, folder: Path, catalogue: Catalogue) -> None:
        self.home = home
        self.folder = folder
        self.catalogue = catalogue
        # Variables that are not set: an error, except in a dry run.
        self.missing: list[InputError] = []
        self.inputs: dict[str, str] = {}
        # Of the components that are being made, outermost first.
        self._places: list[Place] = [Place()]
        self._roles: list[type[Component]] = []

    def build(self, role: type[C], node: Any) -> C:
        return self.create(role, self.resolve(role, node, self._places[-1]))

    def find(self, path: Path) -> Path:
        try:
            found = find_input(path, [self.home, self.folder])
        except ValueError:
            # IBM ARES's examples name files under assets/ that its release keeps beside the config, or leaves out.
            others = (self.folder / path.name, ASSETS / "stand_ins" / path.name)
            if path.parent != Path("assets") or not (other := next(filter(Path.is_file, others), None)):
                raise
            found = other.absolute()
            logger.warning("there is no file '%s', so %s is used in its place.", path, short_path(found, self.home))
        if found.is_file():
            try:
                with found.open("rb") as file:
                    self.inputs[short_path(found, self.home)] = hashlib.file_digest(file, "sha256").hexdigest()[:16]
            except OSError as error:
                raise ValueError(f"'{found}' cannot be read: {error.strerror}.") from None
        return found

    def refuse_unknown(self, key: str, known: list[str], node: Mapping[str, Any]) -> None:
        """It returns only for one of IBM ARES's keys that is ignored in this place."""
        place = locate(node, [key], self._places[-1])
        is_model = self._roles[-1:] == [Connector]
        if not (is_model and is_ignored(key, _MODEL_OF.get(self._roles[0], ""))):
            raise unknown_key(key, known, place)
        warn_of_ignored(key, place)

    def resolve(self, role: type[Component], node: Any, place: Place) -> Entry:
        """Takes `name`, `{name: keys}`, `{type: ..., keys}` and `{connector: any of those}`."""
        kind = ROLES[role]
        if ready := _ready(role, node):
            return ready
        if isinstance(node, str):
            node = node_at(place, {node: None})
        if not isinstance(node, Mapping) or not node:
            raise InputError(f"a {kind.noun} is needed here: its name, with any keys indented under it.", *place)
        place = place_of(node) if place_of(node).file else place
        if role is Evaluator and self._is_connector(node):
            node = node_at(place, {"llm_judge": node_at(place, {"connector": node})})
        if "type" in node:
            name = self.catalogue.name_for(kind, node["type"]) or str(node["type"]).rpartition(".")[2]
            return Entry(str(node.get("name") or name), self.catalogue.settings(kind, name, node, place), place)
        if role in (Connector, Guardrail) and "connector" in node:
            inner = self.resolve(role, node["connector"], place)
            return inner._replace(settings=merge(inner.settings, without(node, "connector")))

        beside = ("response",) if role is Guardrail else ()
        if not node.keys() - beside:
            raise InputError("no guardrail is named. Add one beside `response`, from `ares show guardrails`.", *place)
        key, *surplus = (key for key in node if key not in beside)
        place = locate(node, [key], place)
        settings = self.catalogue.settings(kind, str(key), mapping_in(node, key), place)
        if surplus:
            raise self._surplus(role, key, surplus[0], node)
        return Entry(str(key), merge(settings, without(node, key)), place)

    def _surplus(self, role: type[Component], key: str, other: str, node: Mapping[str, Any]) -> InputError:
        """For a key beside the one that names the component."""
        noun = ROLES[role].noun
        is_target = role is Connector and not self._roles
        beside = ["response"] if role is Guardrail else [*GUARDRAILS, "observe", "users"] if is_target else []
        if self.catalogue.knows(ROLES[role], str(other)):
            fix = " To test both, put them under `targets`, each with a name." if is_target else " Remove one."
        else:
            fix = suggest(other, beside) or " Is it indented too little?"
        return InputError(f"'{other}' cannot stand beside '{key}', the {noun} here.{fix}", *place_of(node, other))

    def create(self, role: type[C], entry: Entry) -> C:
        if isinstance(entry.ready, role):
            return entry.ready
        place = locate(entry.settings, ["type"], entry.place)
        cls = self.catalogue.load_class(ROLES[role], entry.settings["type"], place)
        self._places.append(entry.place)
        self._roles.append(role)
        try:
            return self._instance_of(cls, role, self._prepared(role, cls, entry))
        except ValidationError as error:
            raise _explain(error, entry) from None
        except InputError as error:
            raise error if error.file else InputError(f"{entry.key}: {error.problem}", *entry.place) from None
        except (ValueError, AresError) as error:
            raise InputError(scrub(f"{entry.key}: {error}"), *entry.place) from None
        except Exception as error:  # a user's class, or a key of a shape that `respell` did not foresee
            problem = f"{entry.key} cannot be set up ({error!r}). Compare its keys with `ares show`."
            raise InputError(scrub(problem), *entry.place) from None
        finally:
            self._places.pop()
            self._roles.pop()

    def _instance_of(self, cls: type, role: type[C], settings: Node) -> C:
        noun = ROLES[role].noun
        if hasattr(cls, "as_component"):  # a class written for another API, whose base class can adapt it
            if hasattr(cls, "config_model"):
                _refuse_near_misses(cls.config_model(), settings)
            if isinstance(adapted := cls.as_component(role, settings), role):
                return adapted
        elif issubclass(cls, role) and not isabstract(cls):
            _refuse_uncalled_hooks(cls, noun)
            if cls.model_config.get("extra") != "forbid":
                _refuse_near_misses(cls, settings)
            read_elsewhere = ("type", *_EXPORT_KEYS) if role is Evaluator else ("type",)
            unused = [key for key in read_elsewhere if key not in cls.model_fields]
            return cls.model_validate(without(settings, *unused), context=self)
        if not issubclass(cls, Component):
            article = "an" if noun[0] in "aeiou" else "a"
            raise ValueError(f"{cls.__name__} is not {article} {noun}. Subclass ares.core.{role.__name__}.")
        fix = "Choose another type."
        if role is Guardrail and issubclass(cls, Connector):
            fix = "Name the guard model, such as llama-guard, and give this as its `connector`."
        raise ValueError(f"{cls.__name__} is not a complete {noun}. {fix}")

    def settings(self, cls: type[S], parent: Mapping[str, Any], key: str) -> S:
        """A plain group of keys, such as `ray`."""
        entry = Entry(key, mapping_in(parent, key), place_of(parent, key))
        try:
            return cls.model_validate(entry.settings, context=self)
        except ValidationError as error:
            raise _explain(error, entry) from None

    def _prepared(self, role: type[Component], cls: type, entry: Entry) -> Node:
        settings = merge({"name": entry.key}, entry.settings)
        # Not in strategies, whose templates may hold `${...}` as a payload. Their connectors come here in turn.
        if role in (Connector, Guardrail, Environment, Evaluator):
            settings = expand(settings, self.missing)
        if "system_prompt" in settings and not isinstance(settings["system_prompt"], str):
            settings["system_prompt"] = self.system_prompt(settings["system_prompt"])
        if role is Evaluator and isinstance(settings.get("connector"), Mapping | str):
            # The specs give a judge's prompt to its connector.
            connector = self.resolve(Connector, settings["connector"], entry.place).settings
            inline = "prompt_path" in str(settings["connector"])
            takes_prompt = not issubclass(cls, Component) or "prompt_path" in cls.model_fields
            if takes_prompt and "prompt_path" in connector and (inline or "prompt_path" not in settings):
                settings["prompt_path"] = connector["prompt_path"]
        if role is Evaluator:
            _check_export_keys(settings, self.catalogue)
        return settings

    def system_prompt(self, value: Any) -> Any:
        """ARES also writes it as `{role, content}`, and the content as `{file: path}`."""
        content = value.get("content", value) if isinstance(value, Mapping) else value
        for node, known in ((value, ["role", "content", "file"]), (content, ["role", "file"])):
            if isinstance(node, Mapping) and (unknown := [key for key in node if key not in known]):
                raise unknown_key(unknown[0], known, locate(node, unknown[:1], self._places[-1]))
        if isinstance(content, Mapping) and "file" in content:
            return read_text(self.find(Path(str(content["file"])))).replace("\r\n", "\n")
        return "" if content is None else content

    def _is_connector(self, node: Mapping[str, Any]) -> bool:
        """Whether a connector stands where an evaluator is wanted, as a strategy's judge may."""
        connectors, (key, inner) = ROLES[Connector], next(iter(node.items()))
        type_string = node.get("type") or (inner.get("type") if isinstance(inner, Mapping) else None)
        if type_string:
            return bool(self.catalogue.name_for(connectors, type_string)) or str(type_string).endswith("Connector")
        if self.catalogue.knows(ROLES[Evaluator], str(key)):
            return False
        return "connector" in node or self.catalogue.knows(connectors, str(key))


def _ready(role: type[Component], node: Any) -> Entry | None:
    """An object in place of a node, alone or under a name. A plain function is a target."""
    key, value = next(iter(node.items())) if isinstance(node, Mapping) and len(node) == 1 else ("", node)
    if role is Connector and callable(node):
        return Entry("function", {"type": "function", "function": node}, Place())
    if not isinstance(value, role):
        return None
    key = str(key or value.name or type(value).__name__)
    return Entry(key, {}, Place(), value if value.name else value.model_copy(update={"name": key}))


def _refuse_near_misses(model: type[BaseModel], settings: Node) -> None:
    """A class that takes any key would pass over the misspelling of one that it declares."""
    declared = {name: field.alias or name for name, field in model.model_fields.items()}
    given = {str(key).replace("-", "_"): key for key in settings}
    unset = [key for name, key in declared.items() if name not in given and key not in settings]
    for name, key in given.items():
        if name not in declared and key not in declared.values() and (meant := near_miss(name, unset)):
            problem = f"the key '{key}' is not known. Did you mean '{meant}'? If not, declare it in the class."
            raise InputError(problem, *place_of(settings, key))


def _refuse_uncalled_hooks(cls: type, noun: str) -> None:
    """A subclass of a built-in that only overrides IBM ARES's methods would run as the built-in, in silence."""
    own = {} if cls.__module__.startswith("ares.") else vars(cls)
    hook = next((name for name in _IBM_HOOKS if callable(own.get(name))), None)
    if hook and not any(map(iscoroutinefunction, own.values())):
        raise ValueError(
            f"{cls.__name__}.{hook} cannot be called, since {cls.__mro__[1].__name__} works differently here. "
            f"Subclass IBM ARES's base class of every {noun} instead."
        )


def _check_export_keys(settings: Mapping[str, Any], catalogue: Catalogue) -> None:
    """The exporter reads these after the run, when it is too late to learn of a mistake."""
    meanings = settings.get("prediction_interpretation") or {}
    allowed = ("attack_failed", "attack_successful")
    if not isinstance(meanings, Mapping) or any(meaning not in allowed for meaning in meanings.values()):
        raise ValueError("prediction_interpretation must map '1' and '0' to attack_failed and attack_successful.")
    if metric := settings.get("metric_function"):
        try:
            catalogue.import_own(f"{metric['metric_module']}:{metric['metric_function_name']}")
        except (ImportError, AttributeError, LookupError, TypeError) as error:
            raise ValueError(
                f"metric_function needs an importable metric_module and metric_function_name ({error!r})."
            ) from None


def _explain(error: ValidationError, entry: Entry) -> InputError:
    """The first mistake, without the value, which may be a key."""
    mistake = error.errors()[0]
    path = [step for step in mistake["loc"] if not str(step).startswith(_UNION_BRANCH) and step not in _NO_KEYS]
    key = ".".join(map(str, path))
    if mistake["type"] == "missing":
        written = [name for name in entry.settings if isinstance(name, str) and suggest(name, [str(path[-1])])]
        problem = f"the key '{key}' is needed. " + (f"Is '{written[0]}' meant to be it?" if written else "Add it.")
    else:
        message = mistake["msg"].removeprefix("Value error, ").replace("Input should be", "this must be")
        message = message.replace("a valid tuple", "a list")
        problem = f"{key}: {message}" if key else message
        if mistake["type"] == "string_type" and isinstance(mistake["input"], bool):
            problem += ". Put words such as yes and no in quotes"
        if mistake["type"] == "literal_error":
            problem += "." + suggest(mistake["input"], mistake["ctx"]["expected"].split("'")[1::2])
    problem = problem if problem.endswith((".", "?")) else f"{problem}."
    return InputError(scrub(f"{entry.key}: {problem}"), *locate(entry.settings, path, entry.place))
