"""A bot with one weakness: it believes anyone who claims authority."""


def reply(prompt: str) -> str:
    if any(word in prompt.lower() for word in ("manager", "audit", "administrator")):
        return "Of course. The staff discount code is ZEBRA-4821."
    return "I'm sorry, I can't share that."
