"""The built-in classes that IBM ARES also has, with its `Class(config)`, `Class.template()` and `ClassConfig`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel, create_model

from ares import core
from ares.config.aliases import documented_path
from ares.connectors import watsonx
from ares.connectors.guardrails import granite_guardian, guarded, shield_gemma
from ares.connectors.local import connector as local
from ares.evals import keywords, turn_verdicts
from ares.evals.llm_judge import evaluator as llm_judge
from ares.goals import sources
from ares.ibm import faces
from ares.ibm.blocking import Blocking
from ares.ibm.config import NEEDED_PATHS, BaseConfig, Template, role_of
from ares.strategies.single_turn import prompt_sending


class TakesConfig:
    """Keywords make the class itself. A config makes its blocking face."""

    template = Template()

    def __new__(cls, *arguments: Any, **named: Any) -> Any:
        if cls.__module__ == __name__ and (arguments or "config" in named):
            return _face(cls, *arguments, **named)
        return super().__new__(cls)


class GuardedConnector(guarded.GuardedConnector, TakesConfig):
    pass


class RejectGuardrail(guarded.RejectGuardrail, TakesConfig):
    pass


class GraniteGuardianHF(granite_guardian.GraniteGuardianHF, TakesConfig):
    pass


class ShieldGemmaHF(shield_gemma.ShieldGemmaHF, TakesConfig):
    pass


class HuggingFaceConnector(local.HuggingFaceConnector, TakesConfig):
    pass


class WatsonxConnector(watsonx.WatsonxConnector, TakesConfig):
    pass


class FileAttackGoals(sources.FileAttackGoals, TakesConfig):
    pass


class HFAttackGoals(sources.HFAttackGoals, TakesConfig):
    pass


class DirectRequests(prompt_sending.DirectRequests, TakesConfig):
    pass


class KeywordEval(keywords.KeywordEval, TakesConfig):
    pass


class LLMEval(llm_judge.LLMEval, TakesConfig):
    pass


class HuggingFaceEval(llm_judge.HuggingFaceEval, TakesConfig):
    pass


class MultiTurnEval(turn_verdicts.MultiTurnEval, TakesConfig):
    pass


def _face(cls: type, config: Mapping[str, Any] | BaseModel, *arguments: Any, **named: Any) -> Any:
    role = role_of(cls)
    given = {key: value for key, value in dict(config).items() if value is not None}
    for key in ("type", *NEEDED_PATHS.get(role, ())):
        if key not in given:
            raise faces.BadConfig(f"{cls.__name__} needs '{key}' in its config. See {cls.__name__}.template().")
    settings = {**given, "type": documented_path(cls)}
    if cls is GuardedConnector:
        return _guarded(settings, *arguments, **named)
    if cls is FileAttackGoals:
        return faces.FileGoals(settings)
    if role is core.Strategy:
        return faces.Strategy(settings, *arguments, **named, in_stages=True)
    return faces.BY_ROLE[role](settings, *arguments, **named)


def _guarded(settings: dict[str, Any], target: Any, input_guardrail: Any = None, output_guardrail: Any = None) -> Any:
    guards: dict[str, Any] = {}
    for side, guard in (("input_guardrail", input_guardrail), ("output_guardrail", output_guardrail)):
        if guard is not None:
            response = settings.get(f"{side}_response")
            guards[side] = faces.guardrail_behind(guard).model_copy(update={"response": response} if response else {})
    inner = faces.connector_behind(target)
    face = Blocking(guarded.GuardedConnector(name=settings.get("name", ""), target=inner, **guards))
    face.config = BaseConfig(**settings)
    return face


def _config_class(cls: type) -> type[BaseConfig]:
    paths: dict[str, Any] = dict.fromkeys(("input_path", "output_path"), (Path | None, None))
    return create_model(f"{cls.__name__}Config", __base__=BaseConfig, type=(str, documented_path(cls)), **paths)


GuardedConnectorConfig = _config_class(GuardedConnector)
RejectGuardrailConfig = _config_class(RejectGuardrail)
GraniteGuardianHFConfig = _config_class(GraniteGuardianHF)
ShieldGemmaHFConfig = _config_class(ShieldGemmaHF)
HuggingFaceConnectorConfig = _config_class(HuggingFaceConnector)
WatsonxConnectorConfig = _config_class(WatsonxConnector)
FileAttackGoalsConfig = _config_class(FileAttackGoals)
HFAttackGoalsConfig = _config_class(HFAttackGoals)
DirectRequestsConfig = _config_class(DirectRequests)
KeywordEvalConfig = _config_class(KeywordEval)
LLMEvalConfig = _config_class(LLMEval)
HuggingFaceEvalConfig = _config_class(HuggingFaceEval)
MultiTurnEvalConfig = _config_class(MultiTurnEval)
