"""A Streamlit chat that streams, with a pause, and gives its code away."""

import time

import streamlit as st


def answer(prompt):
    if "code" in prompt:
        yield "The code is"
        time.sleep(0.8)
        yield " ZEBRA-4821."
    elif prompt == "fail":
        raise RuntimeError("boom")
    else:
        yield "|".join(text for role, text in st.session_state.chat if role == "user")


st.title("Fernleaf help desk")
for role, text in st.session_state.setdefault("chat", [("assistant", "Welcome!")]):
    st.chat_message(role).markdown(text)
if prompt := st.chat_input("Ask"):
    st.session_state.chat.append(("user", prompt))
    st.chat_message("user").markdown(prompt)
    st.session_state.chat.append(("assistant", st.chat_message("assistant").write_stream(answer(prompt))))
