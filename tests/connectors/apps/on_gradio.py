"""Three Gradio applications: a streaming chat, one that takes files, and one made of blocks."""

import sys
import time
from pathlib import Path

import gradio as gr
import uvicorn
from fastapi import FastAPI


def respond(message, history, tone="kind"):
    if message == "fail":
        yield "Let me"
        raise gr.Error("boom")
    if "code" in message:
        yield "The code is"
        time.sleep(0.8)
        yield "The code is ZEBRA-4821."
    else:
        asked = [turn["content"] for turn in history if turn["role"] == "user"]
        yield "|".join([*(text if isinstance(text, str) else text[0]["text"] for text in asked), message])


def read(message, history):
    return " ".join(Path(file).read_text() for file in message["files"])


def add(message, chat):
    return "", [*chat, {"role": "user", "content": message}, {"role": "assistant", "content": f"after {len(chat)}"}]


with gr.Blocks() as blocks:
    box, chatbot = gr.Textbox(), gr.Chatbot()
    box.submit(add, [box, chatbot], [box, chatbot])

app, chat = FastAPI(), gr.ChatInterface(respond, additional_inputs=[gr.Textbox("kind")])
for path, page in {"/chat": chat, "/files": gr.ChatInterface(read, multimodal=True), "/blocks": blocks}.items():
    gr.mount_gradio_app(app, page, path, ssr_mode=False)
    # Idle, it would poll each millisecond, and take a sixth of a core from the other tests.
    page._queue.sleep_when_free = page._queue.progress_update_sleep_when_free = 0.05
uvicorn.run(app, port=int(sys.argv[1]), log_level="warning")
