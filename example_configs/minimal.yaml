target:
  huggingface:

red-teaming:
  prompts: assets/pii-seeds.csv
