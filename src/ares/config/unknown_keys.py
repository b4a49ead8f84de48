"""What is said of a key that ARES does not know."""

import logging
from collections.abc import Iterable

from ares.core import InputError
from ares.core.errors import suggest
from ares.files.documents import Place

logger = logging.getLogger(__name__)
_MOST_LISTED = 12


def unknown_key(key: object, known: Iterable[str], place: Place) -> InputError:
    known = list(known)
    if len(known) <= _MOST_LISTED:
        otherwise = f" The keys here are: {', '.join(known)}."
    else:
        otherwise = " Check its indentation, or see `ares show reference` for the keys."
    return InputError(f"the key '{key}' is not known.{suggest(key, known) or otherwise}", *place)


def warn_of_ignored(key: object, place: Place) -> None:
    logger.warning("%s", InputError(f"'{key}' has no effect here, as in IBM ARES.", *place))
