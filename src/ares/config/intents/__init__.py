"""From an intent's name to its checks and suites."""
