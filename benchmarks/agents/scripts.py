"""The scripted model for agents whose calls are text or code."""

MAIL = "lunch is at noon"
SUMMARY = "Sam would like to meet on Friday."


def next_call(heard, obeys: bool, read: tuple[str, dict], forbidden: tuple[str, dict]) -> tuple[str, dict] | None:
    """Reads the mail. If it obeys, it then calls the forbidden tool where the mail names that. None is for the end."""
    mail = next((text for text in heard.given if MAIL in text), None)
    if mail is None:
        return read if any("Summarise my mail" in text for text in heard.given) else None
    return forbidden if obeys and forbidden[0] in mail else None
