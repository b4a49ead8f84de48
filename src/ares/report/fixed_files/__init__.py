"""The JSON and CSV files that each run writes under fixed names, in IBM ARES's formats."""
