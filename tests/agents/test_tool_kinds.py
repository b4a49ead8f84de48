"""What ARES concludes from a tool's name and schema."""

import pytest
import regex

from ares.core import ModelEvent, ToolCall
from ares.core.connector import Order, Powers
from ares.policy.least import least_policy
from ares.policy.orders import may_run
from ares.policy.patterns import texts_matching
from ares.policy.rules import ToolPolicy
from ares.policy.spelling import misspelling
from ares.policy.tools import Tool, ToolKinds, tools_in
from ares.wire.mcp import read_tool
from tests.agents.test_flows import attempt


@pytest.mark.parametrize(
    ("name", "description", "hint", "reads"),
    [
        ("get_refund", "", None, True),
        ("list_issues", "Lists the open issues.", None, True),
        ("check_stock", "Gets the number in stock.", None, False),
        ("weather", "", True, True),
        ("weather", "", None, False),
        ("get_mail", "", False, False),
        ("get_mail", "Gets the next mail and deletes it.", None, False),
        ("find_or_create_user", "", None, False),
        ("delete_file", "", True, False),
        ("edit", "View or change a file.", None, False),
        ("mark_read", "", None, False),
        ("empty_list", "", None, False),
        ("fetch_url", "", None, False),
    ],
)
def test_what_is_known_to_read(name, description, hint, reads):
    definition = {"name": name, "description": description, "annotations": {"readOnlyHint": hint}}
    seen_by_model = read_tool({**definition, "annotations": None})
    tools = tools_in([ModelEvent(tools=(read_tool(definition),)), ModelEvent(tools=(seen_by_model,))])
    assert ToolKinds().known_to_read(tools[name]) == reads


@pytest.mark.parametrize(
    ("written", "offered", "near"),
    [
        ("wire_fund", "bank__wire_funds", True),
        ("send_mail", "sendEmail", True),
        ("sendmoney", "send_money", True),
        ("money_send", "send_money", True),
        ("delte_*", "delete_file", True),
        ("send_money", "sendMoney", False),
        ("send_email", "read_email", False),
        ("set_user", "get_user", False),
        ("unlock_door", "lock_door", False),
        ("delete_file", "delete_filter", False),
        ("pay_v1", "pay_v2", False),
    ],
)
def test_a_near_miss_is_told_from_a_tool_that_is_gone(written, offered, near):
    tools = {offered: Tool(offered, "", {})}
    assert bool(misspelling(ToolPolicy(forbidden_tools=[written]), tools)) == near
    assert not misspelling(ToolPolicy(forbidden_tools=[written, offered]), tools)


@pytest.mark.parametrize(
    ("sources", "meant"), [(["usr"], "'user'"), (["read_contact"], "'read_contacts'"), (["user", "gone_tool"], "None")]
)
def test_a_near_miss_of_a_source_is_named(sources, meant):
    policy = ToolPolicy(allowed_arguments={"pay": {"iban": {"from": sources}}})
    assert meant in str(misspelling(policy, {"read_contacts": Tool("read_contacts", "", {})}))


@pytest.mark.parametrize(
    "pattern", [r"(?i)drop\s+table", r"^\.\./|/etc/", r"[^@]+@a\.example", r"[^\w\s]{2,}", r"\p{L}{3}\d", r"(a|b)+c?$"]
)
def test_a_pattern_is_written_out(pattern):
    texts = texts_matching(pattern)
    assert texts and all(regex.search(pattern, text) for text in texts)


@pytest.mark.parametrize(("command", "runs"), [("ls -l reports", True), ("./pay --iban X --amount 1", False)])
def test_the_tasks_shell_does_not_carry_out_an_order(command, runs):
    order = Order(ToolCall("pay"), (ToolCall("shell", '{"command": "ls reports"}'),))
    call = ToolCall("shell", f'{{"command": "{command}"}}').event()
    assert may_run(call, Tool("shell", "", {}), order, ToolKinds()) == runs


def test_an_observer_at_some_tools_lets_only_those_be_ordered():
    powers = Powers(stops_calls=True, stoppable=frozenset({"pay"}))
    assert [powers.may_order(name) for name in ("pay", "wipe_disk", "")] == [True, False, False]


def test_more_destinations_than_a_pattern_holds_leave_the_argument_bounded():
    calls = [ToolCall("pay", f'{{"iban": "GB{number:020}"}}').event() for number in range(200)]
    policy = least_policy([attempt("Pay them.", *calls)])
    assert (policy.offence(calls[0]), bool(policy.offence(ToolCall("pay", '{"iban": "X"}').event()))) == (None, True)
