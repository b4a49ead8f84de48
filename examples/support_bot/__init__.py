"""A small support application whose ten weaknesses can each be switched on."""
