"""Other people's agents, unchanged, tested through the model proxy."""
