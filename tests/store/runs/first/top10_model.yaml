target: {type: first_bot.Model, name: bot, plays: bare, concurrency: 1}
red-teaming: {intent: owasp-llm-top-10}
