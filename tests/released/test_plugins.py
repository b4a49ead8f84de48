"""A plugin's keys share a namespace with its role's hooks, so a new hook must not take a likely name."""

import ares
from ares.core import Connector, Message, Strategy, StrategyResult


class Addressed(Connector):
    address: str

    async def send(self, messages, session):
        return Message("assistant", f"{self.address}: {messages[-1].text}")


class WithControls(Strategy):
    controls: str = "!"

    async def _perform_async(self, context):
        return StrategyResult((await context.attempt(context.goal.text + self.controls),))


def test_keys_that_worked_in_the_first_release_keep_their_values(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    config = {"target": Addressed(address="here"), "red-teaming": {"intent": "check", "prompts": ["Hi"]}}
    report = ares.evaluate(config | {"check": {"strategy": [WithControls()]}})
    assert [row["response"] for row in report.rows()] == ["here: Hi!"]
