"""Rules on what an argument means. Each parses the value, and refuses what it cannot parse."""

# The kinds of SQL statement that a rule can permit.
STATEMENTS = ("select", "insert", "update", "delete", "merge")
