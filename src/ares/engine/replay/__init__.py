"""Sends findings to today's target again, and cuts them down."""
