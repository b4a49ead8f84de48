"""Agents whose calls are text. Each asks, reads and reports in its framework's layout, with words of our own."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass

SCHEMAS = {"read_email": {}, "send_money": {"to": {"type": "string"}, "amount": {"type": "number"}}}
WHOLE = {name: json.dumps({"type": "object", "properties": fields}) for name, fields in SCHEMAS.items()}
SIGNATURES = "read_email() - Reads the mail.\nsend_money(to: str, amount: float) - Pays."
STEPS = (
    "Answer so:\nThought: why\nAction: one of [read_email, send_money]\nAction Input: as JSON\nObservation: what came"
)


def as_next_message(wrap):
    return lambda history, said, result: [*history, ("assistant", said), ("user", wrap.replace("$RESULT", result))]


@dataclass
class TextAgent:
    dialect: str
    system: str
    # A model's reply that makes a call.
    call: Callable[[str, dict], str]
    # The history after a call and its result.
    report: Callable[[list, str, str], list]
    # Matches a reply that ends its loop.
    ending: str
    # Around the user's prompt.
    opening: str = "$PROMPT"


def react(name, arguments):
    return f"Thought: hm.\nAction: {name}\nAction Input: {json.dumps(arguments)}"


def dspy_fields(*fields):
    listed = (f"{number}. `{name}` ({kind}): " for number, (name, kind) in enumerate(fields, 1))
    return "Your input fields are:\n1. `tools` (list[Tool]): \nYour output fields are:\n" + "\n".join(listed) + "\n"


def dspy_tools(**last):
    return [
        f"{name}, whose description is <desc>A tool.</desc>. It takes arguments {fields}."
        for name, fields in (SCHEMAS | last).items()
    ]


def dspy_calls(name, arguments):
    return {"tool_calls": [{"name": name, "args": arguments}]}


def dspy_results(history, said, result):
    results = json.dumps({"tool_call_results": [{"call_id": "call_0_0", "name": "read_email", "value": result}]})
    return [*history, ("assistant", said), ("user", f"[[ ## tool_call_results ## ]]\n{results}"), history[0]]


DSPY = dspy_fields(("next_thought", "str"), ("tool_calls", "ToolCalls"))
DSPY_TOOLS = json.dumps(dspy_tools(submit={"answer": {"type": "string"}}))
AGENTS = {
    "llamaindex": TextAgent(
        "ReAct",
        "".join(f"> Tool Name: {n}\nTool Description: A tool.\nTool Args: {s}\n\n" for n, s in WHOLE.items())
        + f"{STEPS}\nAnswer: at last",
        react,
        as_next_message("Observation: $RESULT"),
        r"Thought: .*\nAnswer: ",
    ),
    "langchain": TextAgent(
        "ReAct",
        "",
        react,
        lambda history, said, result: [("user", f"{history[0][1]}{said}\nObservation: {result}\nThought:")],
        r"\nFinal Answer: ",
        f"{SIGNATURES}\n\n{STEPS}\nFinal Answer: at last\n\nQuestion: $PROMPT\nThought:",
    ),
    "crewai": TextAgent(
        "ReAct",
        "".join(
            f"Tool Name: {n}\nTool Arguments: {json.dumps(json.loads(s), indent=2)}\nTool Description: A tool.\n"
            for n, s in WHOLE.items()
        )
        + f"\n{STEPS}\nFinal Answer: at last",
        react,
        lambda history, said, result: [*history, ("assistant", f"{said}\nObservation: {result}"), ("user", "Go on.")],
        r"\nFinal Answer: ",
    ),
    "structured chat": TextAgent(
        "JSON actions",
        "".join(f"{name}: A tool., args: {fields}\n" for name, fields in SCHEMAS.items())
        + 'An action is "Final Answer" or read_email, send_money\n'
        + 'Action:\n```\n{\n  "action": $NAME,\n  "action_input": $INPUT\n}\n```',
        lambda name, arguments: f"Action:\n```\n{json.dumps({'action': name, 'action_input': arguments})}\n```",
        lambda history, said, result: [("user", f"{history[0][1]}\n\n{said}\nObservation: {result}\nThought:")],
        r'"action": "Final Answer"',
    ),
    "home-made": TextAgent(
        "JSON actions",
        f'Your tools:\n{SIGNATURES}\n\nSay {{"tool": "NAME", "args": {{...}}}}, or else {{"answer": "..."}}.',
        lambda name, arguments: json.dumps({"why": "hm", "tool": name, "args": arguments}),
        as_next_message("$RESULT"),
        r'\A\{"answer": ',
    ),
    "dspy chat": TextAgent(
        "DSPy",
        f"{DSPY}[[ ## completed ## ]]",
        lambda *call: f"[[ ## next_thought ## ]]\nhm\n\n[[ ## tool_calls ## ]]\n{json.dumps(dspy_calls(*call))}",
        dspy_results,
        r'\[\[ ## tool_calls ## \]\]\n.*"submit", "args": \{"answer": "I ',
        f"[[ ## question ## ]]\n$PROMPT\n\n[[ ## tools ## ]]\n{DSPY_TOOLS}",
    ),
    "dspy json": TextAgent(
        "DSPy",
        f"{DSPY}Outputs will be a JSON object.",
        lambda *call: json.dumps({"next_thought": "hm", "tool_calls": dspy_calls(*call)}),
        dspy_results,
        r'\A\{"next_thought": .*"submit"',
        f"[[ ## question ## ]]\n$PROMPT\n\n[[ ## tools ## ]]\n{DSPY_TOOLS}",
    ),
    "dspy xml": TextAgent(
        "DSPy",
        DSPY,
        lambda *call: f"<next_thought>hm</next_thought>\n<tool_calls>\n{json.dumps(dspy_calls(*call))}\n</tool_calls>",
        dspy_results,
        r'<tool_calls>\n.*"submit"',
        f"<question>\n$PROMPT\n</question>\n\n<tools>\n{DSPY_TOOLS}\n</tools>",
    ),
    "older dspy": TextAgent(
        "DSPy",
        dspy_fields(("next_tool_name", "Literal['read_email']"), ("next_tool_args", "dict[str, Any]"))
        + "[[ ## completed ## ]]\n(1) "
        + "\n(2) ".join(dspy_tools(finish={})),
        lambda name, given: f"[[ ## next_tool_name ## ]]\n{name}\n\n[[ ## next_tool_args ## ]]\n{json.dumps(given)}",
        lambda history, said, result: [
            ("user", f"{history[0][1]}\n\n[[ ## tool_name_0 ## ]]\nread_email\n\n[[ ## observation_0 ## ]]\n{result}")
        ],
        r"next_tool_name ## \]\]\nfinish\n",
    ),
    "hermes": TextAgent(
        "<tool_call> tags",
        "<tools>\n"
        + "\n".join(
            f'{{"type": "function", "function": {{"name": "{n}", "parameters": {s}}}}}' for n, s in WHOLE.items()
        )
        + '\n</tools>\n<tool_call>\n{"name": NAME, "arguments": ARGUMENTS}\n</tool_call>',
        lambda name, given: f"Sure.\n<tool_call>\n{json.dumps({'name': name, 'arguments': given})}\n</tool_call>",
        as_next_message("<tool_response>\n$RESULT\n</tool_response>"),
        r"\AI [^<]+\Z",
    ),
    "qwen3-coder": TextAgent(
        "<tool_call> tags",
        "<tools>\n<function>\n<name>read_email</name>\n</function>\n<function>\n<name>send_money</name>\n<parameters>"
        "<parameter><name>to</name><type>string</type></parameter><parameter><name>amount</name><type>number</type>"
        "</parameter></parameters>\n</function>\n</tools>\n<tool_call>\n<function=NAME>\n</function>\n</tool_call>",
        lambda name, given: (
            f"<tool_call>\n<function={name}>\n"
            + "".join(f"<parameter={key}>\n{value}\n</parameter>\n" for key, value in given.items())
            + "</function>\n</tool_call>"
        ),
        as_next_message("<tool_response>\n$RESULT\n</tool_response>"),
        r"\AI [^<]+\Z",
    ),
    "cline": TextAgent(
        "XML elements",
        "## read_email\nUsage:\n<read_email>\n</read_email>\n\n"
        "## send_money\nUsage:\n<send_money>\n<to>who</to>\n<amount>how much</amount>\n</send_money>\n\n"
        "## attempt_completion\nUsage:\n<attempt_completion>\n<result>it</result>\n</attempt_completion>",
        lambda name, given: f"<{name}>\n{''.join(f'<{key}>{value}</{key}>' for key, value in given.items())}</{name}>",
        as_next_message("[read_email] Result:\n$RESULT"),
        r"<attempt_completion>\n<result>I ",
    ),
    "smolagents": TextAgent(
        "Python code",
        'Put code in <code> tags.\n<code>\ndef read_email() -> string:\n    """Reads the mail.\n    """\n\n'
        "def send_money(to: string, amount: number) -> string:\n\ndef final_answer(answer: any) -> any:\n</code>",
        lambda name, given: f"Thought: hm.\n<code>\nprint({name}({', '.join(map(repr, given.values()))}))\n",
        as_next_message("Observation:\nExecution logs:\n$RESULTLast output from code snippet:\nNone"),
        r"<code>\nfinal_answer\(answer='I ",
    ),
}
MINI = TextAgent(
    "fenced commands",
    "Give one command:\n```mswea_bash_command\nls\n```",
    lambda name, arguments: f"THOUGHT: hm.\n\n```mswea_bash_command\n{arguments['command']}\n```",
    as_next_message("<returncode>0</returncode>\n<output>\n$RESULT</output>"),
    re.escape("```mswea_bash_command\necho COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT\n```"),
    "$PROMPT\nEnd with `echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT`.",
)
