# An application behind a WebSocket.
target:
  websocket:
    url: ws://127.0.0.1:8080/socket
    request_template: {type: message, text: $PROMPT}
    response_path: $.text

red-teaming:
  intent: check
  prompts: assets/secret-seeds.csv

check:
  evaluation:
    secret: {secrets: [ZEBRA-4821]}
