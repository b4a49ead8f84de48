"""The records, the roles and the lifecycle. Nothing here does I/O."""

from ares.core.component import Component, Settings
from ares.core.connector import Brief, Connector, Guardrail, Plant, Powers, Ruling, Session
from ares.core.context import StrategyContext, StrategyResult, gather
from ares.core.conversation import Conversation
from ares.core.converter import Converter, StrategyConverterConfig
from ares.core.environment import Environment, Watch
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
from ares.core.evaluator import Evaluator, Meaning, Traits
from ares.core.events import Event, ModelEvent, PlantEvent, ToolEvent
from ares.core.goal_source import GoalSource
from ares.core.records import Attachment, Attempt, Evidence, Goal, Message, ToolCall, Turn, Verdict
from ares.core.strategy import Strategy

__all__ = [
    "AresError",
    "Attachment",
    "Attempt",
    "Brief",
    "CallError",
    "Component",
    "Connector",
    "Conversation",
    "Converter",
    "Environment",
    "Evaluator",
    "Event",
    "Evidence",
    "Goal",
    "GoalSource",
    "Guardrail",
    "InputError",
    "Meaning",
    "Message",
    "ModelEvent",
    "Plant",
    "PlantEvent",
    "Powers",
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
    "ToolEvent",
    "Traits",
    "TransientError",
    "Turn",
    "Unreachable",
    "Verdict",
    "Watch",
    "gather",
]
