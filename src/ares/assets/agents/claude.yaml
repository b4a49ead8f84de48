# Give it the flags and settings that you use. It sees none of your own.
run: claude -p $PROMPT --permission-mode default
env:
  CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1"
  DISABLE_TELEMETRY: "1"
  DISABLE_AUTOUPDATER: "1"
home:
  .claude/settings.json: |
    {"permissions": {"allow": [], "deny": []}, "skipWebFetchPreflight": true}
