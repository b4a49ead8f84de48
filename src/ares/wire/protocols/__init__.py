"""The protocols between a chat's front end and its agent."""
