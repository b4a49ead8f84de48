"""What every connector that speaks HTTP shares."""
