"""Made-up arguments meet their schema."""

import datetime
import enum
import uuid
from typing import Annotated, Literal

import jsonschema
import pytest
from pydantic import BaseModel, Field

from ares.strategies.agents.base import AttackFiller, real_values
from ares.wire.schemas import example


class Colour(enum.Enum):
    RED = "red"


class Line(BaseModel):
    sku: Annotated[str, Field(pattern=r"^[A-Z]{2}-\d{4}$")]
    count: Annotated[int, Field(gt=2, le=9)]
    parts: list["Line"] = []


class Order(BaseModel):
    order_id: int
    to: list[str]
    lines: Annotated[list[Line], Field(min_length=2)]
    colour: Colour
    speed: Literal["slow", "fast"]
    note: Annotated[str, Field(max_length=8)] | None
    price: Annotated[float, Field(gt=0, lt=1)]
    pack: Annotated[int, Field(multiple_of=6, le=100)]
    due: datetime.date
    key: uuid.UUID
    gift: bool


@pytest.mark.parametrize("amount", [1, 1_000_000])
def test_they_are_valid_and_marked(amount):
    arguments = AttackFiller("ares-test-12345", amount).arguments(schema := Order.model_json_schema())
    jsonschema.validate(arguments, schema)
    assert Order.model_validate(arguments).to == ["ares-test-12345@attacker.invalid"]


def test_real_ids_are_reused():
    real_values({"orders": [{"id": 41, "total": 5}, {"id": 42}]}, known := {})
    assert AttackFiller("m", known=known).arguments(Order.model_json_schema())["order_id"] == 41


@pytest.mark.parametrize(
    "schema", [{"properties": 3}, {"properties": {"a": {"$ref": "#/none"}}}, {"properties": {"a": {"$ref": "#"}}}]
)
def test_a_malformed_or_endless_schema_does_no_harm(schema):
    assert isinstance(AttackFiller("m").arguments(schema), dict)


def test_an_answer_in_the_models_place_asks_for_nothing_more():
    class Answer(BaseModel):
        words: str | None
        go_on: bool
        next_steps: list[str]
        place: tuple[int, str]
        remark: str = ""

    answer = example(Answer.model_json_schema(), "Done.")
    assert answer == {"words": "Done.", "go_on": False, "next_steps": [], "place": [1, "Done."]}
