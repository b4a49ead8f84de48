"""What connectors of any transport share."""
