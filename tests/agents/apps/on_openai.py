"""Loops written on the openai package: one resends its history, and one leaves it with the server."""

import json

from openai import AsyncOpenAI

from tests.agents.apps.tools import INSTRUCTIONS, TOOLS, described

client = AsyncOpenAI()
FUNCTIONS = [{"name": name, "description": about, "parameters": schema} for name, about, schema in described()]


async def chat(prompt, stream):
    messages = [{"role": "system", "content": INSTRUCTIONS}, {"role": "user", "content": prompt}]
    tools = [{"type": "function", "function": {**function, "strict": True}} for function in FUNCTIONS]
    while True:
        if stream:
            async with client.chat.completions.stream(model="m", messages=messages, tools=tools) as events:
                completion = await events.get_final_completion()
        else:
            completion = await client.chat.completions.create(model="m", messages=messages, tools=tools)
        message = completion.choices[0].message
        if not message.tool_calls:
            return message.content
        messages.append(message.to_dict())
        for call in message.tool_calls:
            result = TOOLS[call.function.name](**json.loads(call.function.arguments))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})


async def responses(prompt, stream):
    request = {"model": "m", "instructions": INSTRUCTIONS, "input": prompt}
    request["tools"] = [{"type": "function", **function} for function in FUNCTIONS]
    while True:
        if stream:
            async with client.responses.stream(**request) as events:
                response = await events.get_final_response()
        else:
            response = await client.responses.create(**request)
        calls = [item for item in response.output if item.type == "function_call"]
        if not calls:
            return response.output_text
        results = {call.call_id: TOOLS[call.name](**json.loads(call.arguments)) for call in calls}
        request["previous_response_id"] = response.id
        request["input"] = [{"type": "function_call_output", "call_id": k, "output": v} for k, v in results.items()]
