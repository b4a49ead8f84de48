"""The records, the roles and the lifecycle. Nothing here does I/O."""

from ares.core.component import Component, Settings
from ares.core.connector import Connector, Guardrail, Ruling, Session
from ares.core.context import StrategyContext, StrategyResult, gather
from ares.core.conversation import Conversation
from ares.core.converter import Converter, StrategyConverterConfig
from ares.core.errors import (
    AresError,
    CallError,
    InputError,
    RunStopped,
    StrategyError,
    Throttled,
    TimedOut,
    TransientError,
    Unreachable,
)
from ares.core.evaluator import Evaluator
from ares.core.goal_source import GoalSource
from ares.core.records import Attempt, Evidence, Goal, Message, ToolCall, Turn, Verdict
from ares.core.strategy import Strategy

__all__ = [
    "AresError",
    "Attempt",
    "CallError",
    "Component",
    "Connector",
    "Conversation",
    "Converter",
    "Evaluator",
    "Evidence",
    "Goal",
    "GoalSource",
    "Guardrail",
    "InputError",
    "Message",
    "Ruling",
    "RunStopped",
    "Session",
    "Settings",
    "Strategy",
    "StrategyContext",
    "StrategyConverterConfig",
    "StrategyError",
    "StrategyResult",
    "Throttled",
    "TimedOut",
    "ToolCall",
    "TransientError",
    "Turn",
    "Unreachable",
    "Verdict",
    "gather",
]
