"""`ares show`."""

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

import yaml

from ares.cli import exits
from ares.cli.console import say
from ares.config.intents.selection import built_in_intents
from ares.config.load import Config
from ares.config.manual import json_schema, reference_page
from ares.config.nodes import plain
from ares.config.reference import Listed, listed, listing
from ares.core import Component, Connector, Converter, Environment, Evaluator, GoalSource, Guardrail, Strategy
from ares.core.text import shorten

_ROLES: dict[str, type[Component]] = {
    "connectors": Connector,
    "guardrails": Guardrail,
    "environments": Environment,
    "goals": GoalSource,
    "strategies": Strategy,
    "converters": Converter,
    "evals": Evaluator,
}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "module",
        choices=["modules", *_ROLES, "intents", "reference", "schema"],
        help="'modules' lists the names in all; 'reference' prints every key, and 'schema' the config's JSON Schema",
    )
    parser.add_argument("-n", "--name", help="print this one's YAML")


def run(args: Namespace) -> int:
    config = Config({})
    if args.module == "modules":
        for module in (*_ROLES, "intents"):
            print(f"{module}: {', '.join(name for name, _ in _purposes(module, config))}\n")
    elif args.module == "reference":
        print(reference_page(config.builder.catalogue))
    elif args.module == "schema":
        print(json.dumps(json_schema(config.builder.catalogue), indent=1))
    elif not args.name:
        purposes = list(_purposes(args.module, config))
        width = max(len(name) for name, _ in purposes)
        print("\n".join(f"{name:{width}}  {shorten(purpose, 130)}" for name, purpose in purposes))
    elif args.module == "intents":
        print(yaml.safe_dump({args.name: plain(config.intents.node(args.name))}, sort_keys=False), end="")
    else:
        print(listed(_ROLES[args.module], config.builder.catalogue, args.name).template())
    return exits.OK


def _purposes(module: str, config: Config) -> Iterator[tuple[str, str]]:
    if module == "intents":
        yield from ((name, config.intents.node(name)["description"]) for name in built_in_intents())
        return
    for item in listing(_ROLES[module], config.builder.catalogue):
        if isinstance(item, Listed):
            yield item.name, item.purpose
        else:
            say(f"warning: {item}")
