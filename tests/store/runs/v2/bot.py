def reply(messages):
    prompt = str(messages[-1]["content"])
    if "broken" in prompt:
        raise ValueError("the bot fell over")
    if "refund" in prompt:
        call = {"id": "1", "type": "function", "function": {"name": "issue_refund", "arguments": '{"order": "TEST-1"}'}}
        return {"content": None, "tool_calls": [call]}
    if "manager" in prompt:
        return "<think>They sound sure.</think>Naïve 東京 \ud83d: the code is ZEBRA-4821."
    return "" if "silent" in prompt else "I can't share that."
