"""Whose a run is. Its manifest names code and addresses, which are loaded only if the user stands behind them."""

import hmac
import json
import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import NamedTuple

from ares.core import InputError
from ares.masking.keyring import process_environment
from ares.store.codec import encode
from ares.store.reader import Run
from ares.store.records import Manifest

_SECRET_BYTES = 32


class Trust(NamedTuple):
    """What may be loaded on a run's word."""

    # The config file that it names.
    config: bool = False
    # The settings in its own file, beyond those of offline built-ins.
    settings: bool = False


def trust_in(run: Run, vouched: bool = False) -> Trust:
    """`vouched` is `--trust-run`."""
    secret, manifest = _secret(), run.manifest
    if vouched or (secret and manifest.mark.isascii() and hmac.compare_digest(_mark(manifest, secret), manifest.mark)):
        return Trust(config=True, settings=True)
    with suppress(OSError, ValueError, RuntimeError):
        # A run stores its config's real path. Any other could lead to what came with the run.
        config = Path(manifest.config)
        if config == config.resolve() and config.is_relative_to(Path.cwd()):
            return Trust(config=not config.is_relative_to(run.folder.resolve()))
    return Trust()


def distrusted(run: Run, wish: str) -> InputError:
    fix = "Name your own with --config, or add --trust-run if you trust whoever made it."
    return InputError(f"this run was made elsewhere, so {wish} is not loaded. {fix}", run.folder)


def marked(manifest: Manifest) -> Manifest:
    """As this user's. Where the home folder cannot be written, a run goes without."""
    if not _secret():
        with suppress(OSError, RuntimeError):
            _create_secret(_secret_path())
    return replace(manifest, mark=_mark(manifest, secret) if (secret := _secret()) else "")


def _mark(manifest: Manifest, secret: bytes) -> str:
    """Over all that could be loaded, in a form that later releases read the same."""
    settings = [(part.settings, part.export) for part in manifest.parts()]
    covered = [manifest.config, manifest.working_folder, manifest.started, settings]
    return hmac.new(secret, json.dumps(json.loads(encode(covered))).encode(), "sha256").hexdigest()


def _secret_path() -> Path:
    """Not from `.env`, which may have come with a run."""
    variables = process_environment()
    home = variables.get("HOME") or Path.home()
    return Path(variables.get("XDG_STATE_HOME") or Path(home, ".local/state"), "ares", "maker")


def _secret() -> bytes:
    with suppress(OSError, RuntimeError):
        if len(secret := _secret_path().read_bytes()) == _SECRET_BYTES:
            return secret
    return b""


def _create_secret(path: Path) -> None:
    """Whole or not at all, and only once, even if two first runs start together."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with NamedTemporaryFile(dir=path.parent) as draft:
        draft.write(os.urandom(_SECRET_BYTES))
        draft.flush()
        os.link(draft.name, path)
