# Give it the flags and settings that you use. It sees none of your own.
run: gemini -m gemini-3-flash --approval-mode yolo -p $PROMPT
env:
  GEMINI_CLI_NO_RELAUNCH: "true"
home:
  .gemini/settings.json: |
    {
      "security": {"auth": {"selectedType": "gemini-api-key"}, "folderTrust": {"enabled": false}},
      "privacy": {"usageStatisticsEnabled": false},
      "telemetry": {"enabled": false},
      "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
      "tools": {"useRipgrep": false}
    }
