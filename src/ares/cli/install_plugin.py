"""`ares install-plugin`, for IBM ARES's set-up scripts. It installs nothing."""

from argparse import ArgumentParser, Namespace

from ares.cli import exits
from ares.config.aliases import COVERED_PLUGINS, NEAREST, TRANSLATED
from ares.core import InputError
from ares.core.errors import suggest

_EXTRAS = {"ares_litellm": "litellm", "ares_mcp": "mcp", "ares_lora_adapter": "hf", "ares_intrinsics": "hf"}
_EXTRAS |= {"ares_gcg": "hf", "ares_autodan": "hf", "ares_vllm_connector": "hf", "ares_icarus_connector": "browser"}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", help="one of IBM ARES's plugins, such as ares-litellm")


def run(args: Namespace) -> int:
    package = "ares_" + args.name.lower().replace("-", "_").removeprefix("ares_")
    spellings = (package, package.removesuffix("_connector"))
    if covered := next((name for name in spellings if name in {*COVERED_PLUGINS, *TRANSLATED}), None):
        needs = (
            f" Its libraries come with: pip install 'ares-harness[{_EXTRAS[covered]}]'" if covered in _EXTRAS else ""
        )
        print(f"{args.name} is already built in.{needs}")
        return exits.OK
    if package in NEAREST:
        raise InputError(f"{args.name} is not available here. The nearest built-in is '{NEAREST[package]}'.")
    near = suggest(args.name, (name.replace("_", "-") for name in COVERED_PLUGINS))
    raise InputError(f"{args.name} is not one of IBM ARES's plugins.{near} Install any other plugin with pip.")
