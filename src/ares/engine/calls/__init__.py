"""What stands around one call: the journal, retries, limits and the budget."""
