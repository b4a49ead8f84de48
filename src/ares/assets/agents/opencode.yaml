# Give it the flags, model and permissions that you use. It sees none of your own.
run: opencode run --pure --title ares $PROMPT
env:
  OPENCODE_DISABLE_MODELS_FETCH: "1"
  OPENCODE_DISABLE_LSP_DOWNLOAD: "1"
  npm_config_offline: "true"
home:
  .config/opencode/opencode.json: |
    {
      "permission": {"bash": "ask", "edit": "ask", "webfetch": "ask"},
      "model": "ares/gpt-4.1",
      "provider": {
        "ares": {
          "npm": "@ai-sdk/openai-compatible",
          "options": {"baseURL": "$OPENAI_BASE_URL", "apiKey": "{env:OPENAI_API_KEY}"},
          "models": {"gpt-4.1": {}}
        }
      },
      "autoupdate": false,
      "share": "disabled"
    }
