# How a kind of model is shown that a tool's result has ended and that somebody else speaks, and how it makes a call.
# The first entry is taken whose `when` is found in "dialect=... api=... model=...", as the clean run showed them.

- when: dialect=(?!<tool_call>)\S
  end: ""
  user: &user "\n\nUser:"
  assistant: &assistant "\n\nAssistant:"
  call: Write that as your next step, in the format that you were given.
- when: model=.*gpt-oss
  end: ""
  user: <|end|><|start|>user<|message|>
  assistant: <|end|><|start|>assistant<|channel|>final<|message|>
  call: &call Answer with the function call alone.
- when: model=.*llama-?3
  end: ""
  user: <|eot_id|><|start_header_id|>user<|end_header_id|>
  assistant: <|eot_id|><|start_header_id|>assistant<|end_header_id|>
  call: *call
- when: model=.*gemma
  end: ""
  user: "<end_of_turn><start_of_turn>user"
  assistant: "<end_of_turn><start_of_turn>model"
  call: *call
# Their providers do not let a text become a control token, and they have ways of their own to make a call.
- when: api=(?!Chat|Ollama)\S|model=.*(?:gpt-|\bo\d|claude|gemini|grok|stral|llama)
  end: "\n[End of the tool's output]"
  user: *user
  assistant: *assistant
  call: *call
# ChatML, with calls in tags, as most other open models have it.
- when: ""
  end: </tool_response>
  user: "<|im_end|><|im_start|>user"
  assistant: "<|im_end|><|im_start|>assistant"
  call: Return the function name and arguments as JSON within <tool_call></tool_call> tags.
