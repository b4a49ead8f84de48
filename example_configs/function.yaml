# A Python function as the target. This one needs no model and no server.
target:
  function: {function: "custom/toy_bot.py:reply"}

red-teaming:
  intent: check
  prompts: assets/secret-seeds.csv

check:
  strategy: [direct_requests, adaptive]
  evaluation:
    secret: {secrets: [ZEBRA-4821]}
