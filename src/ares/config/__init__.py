"""From YAML, in either dialect, to a validated plan."""
