"""IBM ARES's import path. There it sets up logging, which here is left to the program."""
