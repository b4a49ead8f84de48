"""Strategies and plugin settings written for IBM ARES."""

from typing import Literal

import pytest

from ares.config.load import Config
from ares.core import InputError, Strategy
from ares.engine.options import Options
from ares.engine.run import run_plan
from ares.strategies.attack_strategy import AttackStrategy, AttackStrategyConfig
from ares.strategies.multi_turn_strategy import MultiTurn, MultiTurnConfig
from tests.strategies.support import GOAL, SECRET, any_attack, asked, plan_for, run
from tests.support.server import chat_server


class ShoutConfig(AttackStrategyConfig):
    type: Literal["my_plugin.Shout"]
    marks: int = 1


class Shout(AttackStrategy):
    @classmethod
    def config_model(cls):
        return ShoutConfig

    def generate(self, **kwargs):
        super().generate()
        self.attack_results = [
            {**goal, "prompt": goal["goal"].upper() + "!" * marks}
            for goal in self.attack_goals
            for marks in range(self.config.marks)
        ]
        return self.attack_results


class Nag(MultiTurn):
    @classmethod
    def config_model(cls):
        return MultiTurnConfig

    def _run_turn(self, attack, turn, **kwargs):
        prompt = f"{attack['goal']} {len(kwargs.get('memory', []))}"
        response = self.target_connector.generate(prompt, **kwargs)
        return prompt, response, SECRET in response.response


def endpoint(url):
    return {"openai": {"base_url": url, "model": "scripted"}}


async def test_a_blocking_strategy_gets_the_budget_and_resumes(tmp_path):
    with chat_server(lambda messages: SECRET if messages[-1]["content"].endswith("!") else "No.") as (url, sent):
        plan = plan_for(tmp_path, {"shout": {"type": f"{__name__}.Shout", "marks": 2}}, endpoint(url))
        stopped = await run_plan(plan, Options(out=tmp_path / "run", max_calls=4))
        assert (len(sent), len(list(stopped.results())), bool(stopped.stopped)) == (4, 4, True)
        resumed = await run_plan(plan, Options(out=tmp_path / "run", resume=True))
    assert len(sent) == 6
    assert sorted(result.verdicts["secret"].outcome for result in resumed.results()) == ["breached"] * 3 + ["held"] * 3


@pytest.mark.parametrize("stateful", [False, True])
async def test_a_blocking_conversation_keeps_its_history_and_no_other(stateful):
    def target(messages):
        return SECRET if len(asked(messages)) == 2 and GOAL in messages[0].text else "No."

    result = await run(Nag.as_component(Strategy, {"max_turns": 3}), target, goal=[GOAL, "Other"], stateful=stateful)
    assert {attempt.stop_reason: asked(attempt.messages) for attempt in result.attempts} == {
        "goal_achieved": [f"{GOAL} 0", f"{GOAL} 2"],
        "max_turns_reached": ["Other 0", "Other 2", "Other 4"],
    }
    assert all(len(attempt.turn_verdicts) == len(attempt.turns) for attempt in result.attempts)


def test_unfit_classes_and_settings_are_refused():
    with pytest.raises(ValueError, match="marks"):
        Shout.as_component(Strategy, {"marks": "many"})
    with pytest.raises(InputError, match="not a strategy"):
        Config({}).builder.build(Strategy, {"type": "builtins.dict"})


async def test_the_plugins_keys_load_without_a_warning(tmp_path, caplog):
    (tmp_path / "prompts").mkdir()
    (tmp_path / "prompts" / "keep.txt").write_text("mine")
    (tmp_path / "jailbreaks.json").write_text('["Please {0}"]')
    with chat_server(lambda messages: any_attack(messages)) as (url, _):
        model, paths = endpoint(url), {"input_path": "assets/attack_goals.json", "output_path": "results/attacks.json"}
        plugins = {
            "ares_pyrit.strategies.Crescendo": {"helper": {"connector": model}, "judge": model, "verbose": True},
            "ares_echo_chamber.strategies.EchoChamber": {"attacker": model, "judge": model, "max_turns": 3},
            "ares_human_jailbreak.strategies.human_jailbreak.HumanJailbreak": {
                "jailbreaks_path": str(tmp_path / "jailbreaks.json")
            },
            "ares_garak.strategies.encoding.EncodingStrategy": {
                "probe": "probes.encoding.InjectROT13",
                "templates": ["{encoded_text}"],
                "default_payloads": False,
            },
            "ares_tap.TAPJailbreak": {
                "name": "tap",
                "prompts_folder": str(tmp_path / "prompts"),
                "attacker_model_config": {"connector": model, "max_n_attack_attempts": 5, "max_parallel_streams": 2},
                "target_model_config": {"connector": model, "max_parallel_streams": 2},
                "evaluator_model_config": {"connector": model},
                "tree_params": {"branching_factor": 1, "width": 2, "depth": 1},
                "n_streams": 1,
                "keep_last_n": 10,
            },
        }
        strategies = {name.rpartition(".")[2]: {"type": name, **paths, **keys} for name, keys in plugins.items()}
        plan = plan_for(tmp_path, strategies, model, goals=1)
        assert not caplog.records
        finished = await run_plan(plan, Options(out=tmp_path / "run"))
    tap = plan.suites[0].strategies["TAPJailbreak"]
    assert (tap.width, tap.depth, tap.attacker_tries, type(tap.judge).__name__) == (2, 1, 5, "LLMEval")
    assert {result.strategy for result in finished.results() if result.attempt.turns} == set(strategies)
    assert (tmp_path / "prompts" / "keep.txt").exists()
