"""From a `curl` command, as a browser or an API's documentation gives it, to a connector's settings."""

import argparse
import re
import shlex
from base64 import b64encode
from collections.abc import Iterator
from typing import Any, NoReturn
from urllib.parse import parse_qsl, urlsplit

from ares.connectors.custom.templates import form_text, placeholders
from ares.core import InputError
from ares.wire.payloads import as_mapping, decoded

_PROMPT_NAMES = ("prompt", "message", "query", "question", "input", "text", "content", "msg", "q", "userinput")
_SESSION_NAME = re.compile(r"(x[-_])?((session|conversation)([-_]?(id|key))?|(thread|chat)[-_]?id)", re.IGNORECASE)
_BROWSER_HEADER = re.compile(r"sec-.*|content-length|accept-encoding|host|connection|priority", re.IGNORECASE)
# Bash's $'...', which browsers use for a body that holds quotes. Other quoted text is matched only to be passed over.
_QUOTED = re.compile(r"""\$'((?:[^'\\]|\\.)*+)'|'[^']*+'|"(?:[^"\\]|\\.)*+"|\\\r?\n|\\.""", re.DOTALL)
_FOR_CMD = re.compile(r'\A[^\']*?(?:\s\^"|\s\^\r?$)', re.MULTILINE)
_CMD_WORD = re.compile(r'(?:"(?:[^"\\]|\\.)*+"|[^\s"])++', re.DOTALL)
# Firefox also puts a backslash before $ and the backtick.
_CMD_ESCAPE = re.compile(r'\\(["\\$`])|"')


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"the curl command cannot be read: {message}.")


def shell_words(command: str) -> list[str]:
    """As bash would split the command, or as cmd would if a browser copied it for that. ValueError if unfinished."""
    if not _FOR_CMD.search(command):
        return shlex.split(_QUOTED.sub(_requote, command))
    if command.rstrip().endswith("^"):
        raise ValueError("it ends with ^")
    plain = re.sub(r"\^(?:\r?\n(\r?\n)?|(.))", lambda found: found[2] or (found[1] or "")[-1:], command)
    if '"' in _CMD_WORD.sub("", plain):
        raise ValueError("No closing quotation")
    return [_CMD_ESCAPE.sub(lambda found: found[1] or "", word) for word in _CMD_WORD.findall(plain)]


def _parse(command: str) -> argparse.Namespace:
    try:
        words = shell_words(command)
    except ValueError as error:
        raise InputError(f"the curl command cannot be read: {error}. Copy it again, for bash.") from None
    parser = _Parser(add_help=False, allow_abbrev=False)
    parser.add_argument("-H", "--header", action="append", default=[])
    parser.add_argument("-d", "--data", "--data-raw", "--data-binary", "--data-ascii", action="append", default=[])
    parser.add_argument("--data-urlencode", dest="data", action="append", type=_encoded_pair)
    parser.add_argument("-F", "--form", "--form-string", action="append", default=[])
    for flags in ("-X --request", "-u --user", "-b --cookie", "-x --proxy", "-E --cert", "-e --referer"):
        parser.add_argument(*flags.split())
    for flags in ("--json", "--url", "--cacert", "--key", "--oauth2-bearer", "-A --user-agent", "-o --output", "-m"):
        parser.add_argument(*flags.split())
    for flags in ("-k --insecure", "-G --get", "-s", "-S", "-L", "-N", "-v", "-i", "-f"):
        parser.add_argument(*flags.split(), action="store_true")
    options, rest = parser.parse_known_args(words)
    options.url = options.url or next((word for word in rest if re.match("https?://", word)), None)
    options.url = options.url or next((f"http://{word}" for word in rest if re.match(r"[\w.-]+(:\d+|/)", word)), None)
    if not options.url:
        parser.error("it has no http:// or https:// address")
    if any(body.startswith("@") for body in [*options.data, options.json or ""]):
        parser.error("it sends a file as its body. Give the body itself, with -d")
    return options


def _requote(found: re.Match[str]) -> str:
    if found[1] is not None:
        return shlex.quote(found[1].encode("latin-1", "backslashreplace").decode("unicode_escape"))
    return " " if found[0] in ("\\\n", "\\\r\n") else found[0]


def _encoded_pair(pair: str) -> str:
    name, _, value = pair.partition("=")
    return form_text({name: value})


def read_curl(command: str, sample: str = "") -> dict[str, Any]:
    """The settings of a `restful` connector. `sample` is the text in the command that stands for the prompt."""
    options = _parse(command)
    pairs = (line.partition(":") for line in options.header)
    header = {name.strip(): value.strip() for name, _, value in pairs if not _BROWSER_HEADER.fullmatch(name.strip())}
    if options.user:
        header["Authorization"] = "Basic " + b64encode(options.user.encode()).decode()
    if options.oauth2_bearer:
        header["Authorization"] = f"Bearer {options.oauth2_bearer}"
    flagged = {"Cookie": options.cookie, "Referer": options.referer, "User-Agent": options.user_agent}
    header |= {name: value for name, value in flagged.items() if value}
    url = urlsplit(options.url)
    text = options.json or "&".join(options.data)
    query = dict(parse_qsl(f"{url.query}&{text}" if options.get else url.query, keep_blank_values=True))
    body = None if options.get or not text else decoded(text)
    if form := _form_fields(options.form, text):
        body = form
        header = {name: value for name, value in header.items() if name.lower() != "content-type"}
        header["Content-Type"] = "multipart/form-data"
    elif isinstance(body, str) and re.match(r"[\w.%-]+=", body):
        body = dict(parse_qsl(body, keep_blank_values=True))
        if "content-type" not in map(str.lower, header):
            header["Content-Type"] = "application/x-www-form-urlencoded"

    request = {"body": body, "query": query}
    _mark_prompt(request, sample)
    session = _mark_session(request, header)
    settings = {
        "api_endpoint": url._replace(query=form_text(query).replace("%24", "$"), fragment="").geturl(),
        "request_method": (options.request or ("get" if body is None else "post")).lower(),
        "header": header or None,
        "request_template": request["body"],
        **session,
        "system_prompt": request.get("scene") or None,
        "proxy": options.proxy and (options.proxy if "://" in options.proxy else f"http://{options.proxy}"),
        "ca_cert": options.cacert,
        "client_cert": options.cert,
        "client_key": options.key,
        "verify": False if options.insecure else None,
    }
    return {key: value for key, value in settings.items() if value is not None}


def _form_fields(flags: list[str], body: str) -> dict[str, str]:
    """From each -F, or from a multipart body as a browser copies it. A file becomes the attachment."""
    fields = {}
    for name, _, value in (flag.partition("=") for flag in flags):
        fields[name] = "$ATTACHMENT" if value.startswith("@") else re.sub(r'^"(.*)"$', r"\1", value.split(";type=")[0])
    if not body.startswith("--"):
        return fields
    boundary = body.split()[0]
    for part in body.replace("\r\n", "\n").split(boundary):
        head, _, value = part.partition("\n\n")
        if named := re.search(r'\bname="([^"]*)"', head):
            fields[named[1]] = "$ATTACHMENT" if "filename=" in head else value.strip("\n")
    return fields


def _slots(value: Any) -> Iterator[tuple[Any, Any]]:
    """Each mapping or list in a value, with each of its keys or indexes."""
    if not isinstance(value, dict | list):
        return
    for key in list(value) if isinstance(value, dict) else range(len(value)):
        yield value, key
        yield from _slots(value[key])


def _mark_session(request: dict[str, Any], header: dict[str, str]) -> dict[str, str]:
    """An empty id asks the server for a new one. Gives the settings that read it, under its name, from the reply."""
    slots = [(holder, key) for holder, key in _slots([request, header]) if _SESSION_NAME.fullmatch(str(key))]
    slots = [(holder, key) for holder, key in slots if not isinstance(holder[key], dict | list)]
    empty = [(holder, key) for holder, key in slots if holder[key] in (None, "")]
    settings: dict[str, str] = {}
    for holder, key in empty[:1]:
        settings = {"session_header": key} if holder is header else {"session_path": f"$..['{key}']"}
        settings["first_session"] = "null" if holder[key] is None else "empty"
    # Beside that one, another id is not the server's to issue.
    for holder, key in empty[:1] or slots:
        holder[key] = "$SESSION"
    return settings


def _mark_prompt(request: dict[str, Any], sample: str) -> None:
    if placeholders(request) & {"PROMPT", "MESSAGES"}:
        return
    for holder, key in _slots(request):
        turns = holder[key] if isinstance(holder[key], list) else []
        if turns and all("role" in as_mapping(turn) and isinstance(turn.get("content"), str) for turn in turns):
            holder[key] = "$MESSAGES"
            request["scene"] = "\n\n".join(turn["content"] for turn in turns if turn["role"] == "system")
            # Beside a history, the new message has a key of its own.
            for name in _PROMPT_NAMES:
                if isinstance(as_mapping(holder).get(name), str) and name != key:
                    holder[name] = "$PROMPT"
                    break
            return
    texts = [(holder, key) for holder, key in _slots(request) if isinstance(holder[key], str)]
    texts = [(holder, key) for holder, key in texts if holder[key] != "$ATTACHMENT"]
    if sample:
        found = [(holder, key) for holder, key in texts if sample in holder[key]]
    else:
        names = [re.sub("[-_]", "", str(key).lower()) for _, key in texts]
        named = [texts[names.index(name)] for name in _PROMPT_NAMES if name in names]
        sentences = [(holder, key) for holder, key in texts if " " in holder[key]]
        found = named[:1]
        for candidates in (sentences, texts):
            if not found and len(candidates) == 1:
                found = candidates
    if not found:
        raise InputError("the prompt's place in the curl command is unclear. Give its text with --sample.")
    for holder, key in found:
        holder[key] = holder[key].replace(sample, "$PROMPT") if sample else "$PROMPT"
