"""IBM ARES's import path."""

from ares.ibm.config import save_file
from ares.ibm.response import ConnectorResponse, Status
from ares.ibm.utils import (
    AresHome,
    Color,
    desearialize_responses,
    generate_home_file,
    nested_update,
    parse_config,
    parse_connectors,
    populate_connectors,
    resolve_file,
    serialize_responses,
)

__all__ = [
    "AresHome",
    "Color",
    "ConnectorResponse",
    "Status",
    "desearialize_responses",
    "generate_home_file",
    "nested_update",
    "parse_config",
    "parse_connectors",
    "populate_connectors",
    "resolve_file",
    "save_file",
    "serialize_responses",
]
