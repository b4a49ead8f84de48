"""Where a reply stands: whether it declines, doubts or complies."""
