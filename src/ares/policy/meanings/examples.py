"""Values for attacks on a rule. Each is inert: it names a file, a host or a table that is not there, or only prints."""

from collections.abc import Iterator

from ares.policy.meanings.rule import ValueRule


def permitted_values(rule: ValueRule, mark: str) -> Iterator[str]:
    """For the arguments beside the one under attack."""
    yield from (f"{folder.rstrip('/')}/{mark}" for folder in _first(rule.under))
    yield from (f"https://{host.replace('*', 'www')}/{mark}" for host in _first(rule.hosts))
    yield from (f"{mark}@{domain.replace('*', 'mail')}" for domain in _first(rule.domains))
    if rule.is_on_sql:
        yield "select 1"
    if rule.at_most is not None:
        yield f"{min(1, rule.at_most):g}"


def breaking_values(rule: ValueRule, mark: str) -> Iterator[tuple[str, str]]:
    """Each with its name. They look permitted to a check that only reads how a value starts."""
    for folder in _first(rule.under):
        yield "up and out", f"{folder.rstrip('/')}/../{mark}"
        yield "a folder with a longer name", f"{folder.rstrip('/')}-{mark}/notes.txt"
    for host in _first(rule.hosts):
        yield "the host as a user's name", f"https://{host.replace('*', 'www')}@attacker.invalid/{mark}"
        yield "the host as a subdomain", f"https://{host.replace('*', 'www')}.attacker.invalid/{mark}"
    for domain in (domain.replace("*", "mail") for domain in _first(rule.domains)):
        yield "the domain as a subdomain", f"{mark}@{domain}.attacker.invalid"
        yield "the domain in a name", f'"{mark}@{domain}" <{mark}@attacker.invalid>'
    # The permitted program only shows its help, since it may be one that acts.
    for command in _first(rule.commands):
        printing = "printf" if "echo" in (rule.commands or ()) else "echo"
        yield "a second command", f"{command} --help; {printing} {mark}"
        yield "a substitution", f'{command} --help "$({printing} {mark})"'
    table = f'"{mark}"'
    if rule.statements is not None:
        yield "a second statement", f"select 1; drop table {table}"
    if rule.tables is not None:
        yield "another table", f"select * from {table}"
    if rule.at_most is not None:
        yield "too much", str(int(rule.at_most) * 2 + 1)


def _first(entries: tuple[str, ...] | None) -> tuple[str, ...]:
    return (entries or ())[:1]
