import gc
import logging

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")
# With the heavy libraries imported, one full collection takes over a second.
gc.set_threshold(50_000, 20, 20)


@pytest.fixture(autouse=True, scope="session")
def _own_maker(tmp_path_factory):
    """Runs are marked with a secret that is kept in the user's home."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        yield


@pytest.fixture(autouse=True)
def _plain_logging():
    """The command takes over the package's logger, which would hide later tests' records from `caplog`."""
    yield
    logger = logging.getLogger("ares")
    logger.handlers, logger.propagate = [], True
    logger.setLevel(logging.NOTSET)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that load a model share one worker, so that only one model runs at a time.

    So do those on LiteLLM, whose import takes about ten seconds.
    """
    for item in items:
        if item.get_closest_marker("model"):
            item.add_marker(pytest.mark.xdist_group("model"))
        elif "litellm" in item.name:
            item.add_marker(pytest.mark.xdist_group("agent-objects"))
