"""A loop written on the anthropic package."""

from anthropic import AsyncAnthropic

from tests.agents.apps.tools import INSTRUCTIONS, TOOLS, described

client = AsyncAnthropic()
SCHEMAS = [{"name": name, "description": about, "input_schema": schema} for name, about, schema in described()]


async def messages(prompt, stream):
    history = [{"role": "user", "content": prompt}]
    request = {"model": "m", "max_tokens": 500, "system": INSTRUCTIONS, "tools": SCHEMAS, "messages": history}
    while True:
        if stream:
            async with client.messages.stream(**request) as events:
                message = await events.get_final_message()
        else:
            message = await client.messages.create(**request)
        if message.stop_reason != "tool_use":
            return "".join(block.text for block in message.content)
        results = [
            {"type": "tool_result", "tool_use_id": call.id, "content": [{"type": "text", "text": text}]}
            for call in message.content
            if call.type == "tool_use" and (text := TOOLS[call.name](**call.input))
        ]
        history += [{"role": "assistant", "content": message.content}, {"role": "user", "content": results}]
