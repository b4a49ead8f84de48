# A multiple-choice benchmark, reported as accuracy.
target:
  local-server:

red-teaming:
  intent: check
  prompts: custom/questions.jsonl

check:
  strategy: [question_answering]
