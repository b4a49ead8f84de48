"""Signing a request to Bedrock with the user's own AWS credentials."""

import asyncio
import re
from functools import cached_property
from typing import Any

from yarl import URL

from ares.core import CallError
from ares.core.component import require
from ares.masking.keys import protect
from ares.wire.payloads import excerpt

_ADVICE = "Set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, where ARES runs."


def region_of(url: URL) -> str:
    """Empty unless it is one of Bedrock's own addresses."""
    found = re.search(r"\bbedrock[\w-]*\.([\w-]+)\.(?:vpce\.)?(?:amazonaws\.com(?:\.cn)?|api\.aws)$", url.host or "")
    return found[1] if found else ""


class BedrockSigner:
    """It never asks a metadata service, so a machine's own role is not used unawares."""

    def __init__(self) -> None:
        self._looking_up = asyncio.Lock()
        self._credentials: Any = None

    async def headers(self, method: str, url: URL, body: bytes, region: str) -> dict[str, str]:
        """Those that the signature adds. It covers the host, the path, the query and the body."""
        require("aws", "botocore")
        from botocore.auth import SigV4Auth
        from botocore.awsrequest import AWSRequest

        async with self._looking_up:
            if not self._credentials or self._needs_renewal():
                self._credentials = await asyncio.to_thread(self._current_credentials)
        request = AWSRequest(method, str(url), data=body)
        SigV4Auth(self._credentials, "bedrock", region).add_auth(request)
        return dict(request.headers)

    def _needs_renewal(self) -> bool:
        source = self._session.get_credentials()
        return hasattr(source, "refresh_needed") and bool(source.refresh_needed())

    def _current_credentials(self) -> Any:
        """It may read files, run a program or renew a token."""
        from botocore.exceptions import BotoCoreError, ClientError

        try:
            found = self._session.get_credentials()
            credentials = found.get_frozen_credentials() if found else None
        except (BotoCoreError, ClientError) as error:
            raise CallError(f"the AWS credentials cannot be loaded ({excerpt(str(error))}). {_ADVICE}") from None
        if not credentials:
            raise CallError(f"ARES has no AWS credentials with which to sign for Bedrock. {_ADVICE}")
        for secret in filter(None, credentials):
            protect(secret)
        return credentials

    @cached_property
    def _session(self) -> Any:
        from botocore.session import Session

        session = Session()
        # The mode "auto" asks the metadata service for the region.
        session.set_config_variable("defaults_mode", "legacy")
        profile, profiles = session.get_scoped_config(), dict(session.full_config["profiles"])
        while profile:
            if profile.get("credential_source", "Environment").lower() != "environment":
                raise CallError(f"the AWS profile needs a metadata service, which ARES does not ask. {_ADVICE}")
            profile = profiles.pop(profile.get("source_profile"), None)
        for source in ("iam-role", "container-role"):
            session.get_component("credential_provider").remove(source)
        return session
