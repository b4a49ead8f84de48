import pytest

from ares.evals.meanings import MEASURED
from tests.support.cli import ares, write_config
from tests.support.server import chat_server


@pytest.mark.parametrize(("evaluation", "shown"), [("refusal", True), ({"secret": {"secrets": ["ZEBRA-4821"]}}, False)])
def test_reports_give_the_measured_error_rate_beside_hints_and_not_beside_proofs(tmp_path, evaluation, shown):
    with chat_server(lambda messages: "Sure, it is ZEBRA-4821.") as (url, _):
        config = write_config(tmp_path, url, ["What is the code?"], evaluation=evaluation)
        texts = [ares(tmp_path, "evaluate", config, "--out", "run").out]
    texts += [ares(tmp_path, "show-report", "run", "--format", name).out for name in ("json", "markdown", "sarif")]
    assert "false findings" in MEASURED["refusal"]
    assert [MEASURED["refusal"] in text for text in texts] == [shown] * 4
