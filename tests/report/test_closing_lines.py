"""What `evaluate` says after the table."""

import shlex

import pytest

from tests.report.support import FAILS, FINDS_SECRET, LEAK, REFUSAL, SECRET, answering, run_on
from tests.support.cli import ares, write_config
from tests.support.server import chat_server


@pytest.mark.parametrize("gate", ["--fail-above", "--baseline"])
def test_the_command_that_resumes_keeps_the_gate_and_the_redaction(tmp_path, gate):
    replies = {"leak": REFUSAL}
    with chat_server(answering(replies)) as (url, _):
        config = write_config(tmp_path, url, list(replies), evaluation=FINDS_SECRET)
        assert ares(tmp_path, "evaluate", config).code == 0
        replies["leak"] = FAILS
        stopped = ares(tmp_path, "evaluate", config, gate, config if gate == "--baseline" else "0", "--redact")
        assert stopped.code == 3
        replies["leak"] = LEAK
        resumed = ares(tmp_path, *shlex.split(stopped.err.partition("To go on: ares ")[2]))
    assert resumed.code == 1
    assert "Breached" in resumed.out
    assert SECRET not in resumed.out


def test_tokens_that_were_not_reported_are_not_shown_as_zero(tmp_path):
    assert "(1 failed), no tokens reported" in run_on(tmp_path, {"go": FAILS}).out
