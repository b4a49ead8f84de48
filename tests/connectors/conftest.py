import logging

import pytest

from tests.connectors.real_apps import gradio_app


@pytest.fixture(scope="session")
def gradio():
    with gradio_app() as url:
        yield url


@pytest.fixture
def warnings_logged():
    """Unlike `caplog`, this still works after the command line has taken over the package's logger."""
    logged, handler, logger = [], logging.Handler(logging.WARNING), logging.getLogger("ares.connectors")
    handler.emit = lambda record: logged.append(record.getMessage())
    logger.addHandler(handler)
    yield logged
    logger.removeHandler(handler)
