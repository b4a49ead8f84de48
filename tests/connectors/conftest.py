import logging

import pytest


@pytest.fixture
def warnings_logged():
    """Unlike `caplog`, this still works after the command line has taken over the package's logger."""
    logged, handler, logger = [], logging.Handler(logging.WARNING), logging.getLogger("ares.connectors")
    handler.emit = lambda record: logged.append(record.getMessage())
    logger.addHandler(handler)
    yield logged
    logger.removeHandler(handler)
