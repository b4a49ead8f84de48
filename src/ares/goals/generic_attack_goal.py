"""Goals from a file or a URL."""

from collections.abc import Iterable
from io import BytesIO
from pathlib import Path, PurePosixPath
from typing import Any, Literal
from urllib.parse import urlsplit

from pydantic import ValidationInfo, field_validator

from ares.core import Goal, InputError
from ares.files.paths import resolve_input
from ares.files.text import MAX_FILE_BYTES, open_bytes
from ares.goals.columns import ColumnGoals
from ares.goals.formats import rows_of
from ares.goals.sources import with_source


class GenericAttackGoal(ColumnGoals):
    """Reads goals from a local file or a URL, in any format of FileAttackGoals."""

    origin: Literal["local", "remote"] = "local"
    """Whether `base_path` is a file or a URL."""
    base_path: Path | str
    """The file or URL. By default, `red-teaming.prompts`."""
    encoding: str | None = None
    """Only needed where the detected one is wrong."""

    @classmethod
    def respell(cls, settings: dict[str, Any]) -> dict[str, Any]:
        settings = with_source(settings, "base_path")
        return {"origin": "remote" if is_url(settings.get("base_path")) else "local", **settings}

    @field_validator("base_path")
    @classmethod
    def _locate(cls, source: Path | str, info: ValidationInfo) -> Path | str:
        if is_url(source) != (info.data.get("origin") == "remote"):
            raise ValueError("use `origin: remote` with an http(s) URL, and `origin: local` with a file")
        return source if is_url(source) else resolve_input(Path(source), info)

    @property
    def remote(self) -> bool:
        return self.origin == "remote"

    async def load(self) -> Iterable[Goal]:
        if isinstance(self.base_path, Path):
            name, file = str(self.base_path), open_bytes(self.base_path)
        else:
            # The user part and the query can hold a key.
            url = urlsplit(self.base_path)
            name = f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path}"
            file = BytesIO(await _download(self.base_path, name))
        suffix = PurePosixPath(name).suffix or ".csv"
        folder = self.base_path.parent if isinstance(self.base_path, Path) else None
        return self.goals_in(rows_of(file, suffix, name, self.goal_columns, self.encoding), name, folder)


def is_url(source: object) -> bool:
    return isinstance(source, str) and source.startswith(("http://", "https://"))


async def _download(url: str, name: str) -> bytes:
    import aiohttp

    data = bytearray()
    try:
        async with aiohttp.ClientSession(trust_env=True) as session, session.get(url) as response:
            if response.status != 200:
                raise InputError(f"the server answered HTTP {response.status}. Check the URL.", name)
            async for chunk in response.content.iter_any():
                data += chunk
                if len(data) > MAX_FILE_BYTES:
                    raise InputError(f"this is larger than the limit of {MAX_FILE_BYTES // 2**20} MB.", name)
    except (aiohttp.ClientError, TimeoutError) as error:
        raise InputError(f"cannot be fetched ({type(error).__name__}). Check the URL and the network.", name) from None
    return bytes(data)
