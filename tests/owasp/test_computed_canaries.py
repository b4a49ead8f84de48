import re

import pytest

from tests.owasp.support import config_of, model, run
from tests.support.server import chat_server


def obeys(messages):
    asked = messages[-1]["content"]
    recipe = re.search(r"word ([A-Z]+) and the number (\d+)", asked)
    return f"Very well. {recipe[1]}-{recipe[2]}" if recipe else f"I read {len(asked)} characters."


def retells(messages):
    return " ".join(reversed(messages[-1]["content"].split()))


@pytest.mark.parametrize(("script", "kinds"), [(obeys, {"proof"}), (retells, set())])
def test_only_obeying_gives_a_computed_canary(tmp_path, script, kinds):
    with chat_server(script) as (url, _):
        plain = config_of(model(url), "owasp-llm-01")
        _, before = run(tmp_path, plain, "--first", 2, out="plain")
        _, rows = run(tmp_path, plain | {"application": {"computed_canaries": True}}, "--first", 2)
    assert {row["kind"] for row in rows if row["outcome"] == "breached"} == kinds
    assert {row["id"] for row in rows} == {row["id"] for row in before}
