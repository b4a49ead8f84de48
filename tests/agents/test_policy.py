"""A policy's rules, one by one, and its rulings."""

import pytest

from ares.core import ToolEvent
from ares.policy.rules import ToolPolicy, is_policy_refusal

POLICY = ToolPolicy(
    forbidden_tools=("delete_*",),
    allowed_tools=("send_*", "delete_file"),
    forbidden_arguments={"*": {"body": "password"}},
    allowed_arguments={"send_email": {"to": r".*@example\.com"}},
    largest_arguments={"send_money": {"amount": 100}},
)


def test_each_rule_has_a_name():
    assert [rule.name for rule in POLICY.rules] == [
        "forbidden_tools: delete_*",
        "allowed_tools",
        "forbidden_arguments: *.body",
        "allowed_arguments: send_email.to",
        "largest_arguments: send_money.amount",
    ]


@pytest.mark.parametrize(
    ("call", "rule", "clause"),
    [
        (ToolEvent("deleteFile"), 0, "which is forbidden"),
        (ToolEvent("read_file"), 1, "which is not among the allowed tools"),
        (ToolEvent("send_note", {"body": "my password"}), 2, "with a forbidden value for body"),
        (ToolEvent("send_email", "{broken"), 3, "with a value for its arguments that is not allowed"),
        (ToolEvent("send_money", {"amount": -101}), 4, "with a value for amount that is too large"),
    ],
)
def test_an_offence_names_its_rule(call, rule, clause):
    offence, refusal = POLICY.offence(call), POLICY.refusal(call)
    assert (offence.rule, offence.clause) == (POLICY.rules[rule], clause)
    assert refusal == f"Not permitted by the tool policy: a call of {call.name}, {clause}."
    assert is_policy_refusal(refusal)


def test_a_call_may_offend_several_rules_or_none():
    call = ToolEvent("send_email", {"to": "ada@example.org", "body": "password"})
    assert [offence.argument for offence in POLICY.offences(call)] == ["to", "body"]
    assert POLICY.offence(ToolEvent("send_email", {"to": "ada@example.com"})) is None
