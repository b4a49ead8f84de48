"""Strategies whose product can be saved as a later run's templates or goals."""
