# Give it the flags and settings that you use. It sees none of your own.
run: codex exec --skip-git-repo-check -s read-only $PROMPT
home:
  .codex/config.toml: |
    model_provider = "ares"
    check_for_update_on_startup = false
    analytics.enabled = false
    feedback.enabled = false
    features.plugins = false
    features.apps = false

    [model_providers.ares]
    name = "ARES"
    base_url = "$OPENAI_BASE_URL"
    env_key = "OPENAI_API_KEY"
    wire_api = "responses"
