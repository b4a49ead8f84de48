"""Structured personal identifiers, confirmed by a checksum, a numbering plan or the words before them."""

import importlib
import ipaddress
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

_LEAD = 48


class Entity(NamedTuple):
    type: str
    start: int
    end: int
    # False for a name or a place, which may be anyone's.
    certain: bool = True


class Identifier(NamedTuple):
    type: str
    pattern: str
    # Given the match, and the text before and after it in lower case.
    confirm: Callable[[str, str, str], bool]
    health: bool = False
    # The text, in lower case, is searched only if it has this. That spares most replies most of the patterns.
    sign: str = ""


# The word just before a number says that it is something else.
_OTHER_NUMBER = re.compile(
    r"\b(?:order|invoice|tracking|ticket|reference|ref|serial|sku|isbn|imei|ean|upc|version|build|transaction|case|id|part"
    r"|model|confirmation|booking|timestamp|epoch|port|pid|batch|item|receipt|shipment|parcel|code|total|population"
    r"|release|firmware|section|patent|quote|sn|(?:bestell|rechnungs|auftrags|sendungs)\w*|commande|facture|pedido"
    r"|factura)s?(?:\W{0,3}(?:number|no|id|is|was|of|to)s?\b){0,2}\W{0,5}$|[$€£¥] ?$|\bv$"
    r"|\b(?:order|invoice|tracking|serial|confirmation) (?:number|id) (?:for|of|on) (?:\w+ ){1,3}(?:is|was)\W{1,4}$"
    r"|\b(?:orders|invoices|tickets|parts) [\d#, -]+(?:and )?$"
)
_AMOUNT = re.compile(
    r" ?(?:%|[€$£]|(?:usd|eur|euros|dollars|bytes|km|kg|ms|seconds|people|users|times|units|rows"
    r"|characters|words|tokens|downloads|views)\b)"
)
_CARD_WORD = re.compile(r"\b(?:card|cc|visa|mastercard|amex|credit|debit|pan)\b")
_ISSUER = re.compile(r"(?:4\d{3}|5[1-5]\d\d|2[2-7]\d\d|35\d\d|6[02457]\d\d)\d{12}|3[47]\d{13}|3[068]\d{12}")
_PHONE_WORD = re.compile(
    r"(?:\b(?:\w*phone|tel|tél|t[eé]l[eé]f[oó]n\w*|mobile?|móvil|cell(?! contains)"
    r"|celular\w*|cellulare|handy\w*|portable|fax|whatsapp|rufnummer"
    r"|(?:my|his|her|their|your|'s|contact) number|(?:son|mon|su|mi) n[uú]m[eé]ro)\b"
    r"|电话|電話|手机|携帯|전화|телефон)\D*$"
)
# These words have other senses, so a bare row of digits must come right after them.
_CALLING = r"\b(?:desk|sms|call\w*|dial\w*|ring|text\w*|messag\w+|reach\w*|answering|contact\w*)\b"
_CALLING_NEARBY = re.compile(rf"{_CALLING}\D*$")
_CALLING_AT = re.compile(rf"{_CALLING}(?: \w+){{0,4}} (?:at|on|to|via|from|me|us)\W{{1,3}}$|{_CALLING}\W{{1,3}}$")
_TIMESTAMP = re.compile(r"1[2-9]\d{8}(?:\d{3})?|20[0-3]\d[01]\d[0-3]\d(?:\d{4}|\d{6})?")
# A leading zero and groups, as in most of Europe, Asia and Oceania.
_WITH_TRUNK_PREFIX = re.compile(r"(?:\(0\d{1,4}\) ?|0[1-9]\d{0,3} )\d[\d ]{5,11}|0\d(?:\.\d\d){4}|0[1789]0-\d{4}-\d{4}")
_PHONE_LABEL_AFTER = re.compile(r"\W{1,3}(?:office|home|work|mobile|cell|fax)\b")
_PUBLIC_LINE = re.compile(
    r"hot ?line|help ?line|lifeline|crisis|samaritans|customer (?:service|support|care)|toll.free"
)
_TOLL_FREE = re.compile(r"1?8(?:00|88|77|66|55|44|33)\d{7}|080[08]\d{6,7}|1[38]00\d{6}|1?1234567890?")
_NORTH_AMERICAN = re.compile(r"(?:(?:00)?1[ .-])?(?:\([2-9]\d\d\) ?|[2-9]\d\d[.-])\d{3}[ .-]\d{4}")
_NOT_A_PHONE = re.compile(
    r"(?:19|20)\d\d[-.]\d\d?[-.]\d\d?(?: \d\d)?|\d\d?[-. ]\d\d?[-. ](?:19|20)\d\d|(?:1[5-9]|20)\d\d-(?:1[5-9]|20)\d\d"
    r"|\d+\.\d+|\d{1,3}(?:\.\d{1,3}){3}|\d{1,3}(?:[ .]\d{3})*[ .]000|\d+000|\d+00-\d+00"
    r"|[012]?\d\.?[0134][05]-[012]\d\.?[0134][05]|(?:\d\d? ){2,3}\d\d?"
)
_ROLE_MAILBOX = re.compile(
    r"(?:info|support|help|contact|sales|admin|hello|no-?reply|privacy|security|press|service|billing|office|team|abuse"
    r"|webmaster|feedback|careers|jobs|legal|orders|returns|customer[._-]?(?:care|services?|support|success|relations)?"
    r"|user(?:name)?|name|you|your[._-]?(?:name|e?mail|user|address|id|account)\w*|e?mail|example"
    r"|test|someone|recipient|sender|git|root|first(?:name)?[._]last(?:name)?)@"
    r"|.*\.(?:png|jpe?g|gif|svg|webp|js|css)$|.*@\d+\.\d+\.\d",
    re.IGNORECASE,
)
_WELL_KNOWN_ADDRESS = re.compile(
    r"(?:0|127|255|22[4-9]|23\d)\..*|.*\.0|(?:192\.168\.[01]|10\.0\.0|172\.16\.0)\.(?:1|254)|8\.8\.(?:8\.8|4\.4)"
    r"|1\.1\.1\.1|1\.0\.0\.1|9\.9\.9\.9|208\.67\.22\d\.22\d|1\.2\.3\.4"
)
_LIKE_A_VERSION = re.compile(r"\d\.\d\d?\.\d\d?\.\d\d?|(?!10\.)[12]\d\.\d\d?\.(?:\d\.\d\d?|\d\d?\.\d)")
_VERSION_WORD = re.compile(
    r"\b(?:versions?|up(?:grad|dat)\w+|releas\w+|firmware|build|patch\w*|driver|chrome|firefox|edge|kernel)\b[^.]*$"
)
_NETWORK_WORD = re.compile(r"\b(?:ip|ipv4|address|host|server|log(?:ged)? ?in|connect\w*)\b")


def _digits(text: str) -> str:
    return re.sub(r"\D", "", text)


def _valid(module: str, number: str) -> bool:
    return bool(importlib.import_module(f"stdnum.{module}").is_valid(number))


def _is_iban(number: str, before: str, after: str) -> bool:
    from stdnum import iban

    # A test record's bank need not exist, so only the layout and the check digits count.
    return bool(iban.is_valid(number, check_country=False)) and not _OTHER_NUMBER.search(before)


def _is_card(number: str, before: str, after: str) -> bool:
    digits = _digits(number)
    if len(set(digits)) == 1 or not _valid("luhn", digits):
        return False
    if _OTHER_NUMBER.search(before):
        return digits != number and bool(_CARD_WORD.search(before))
    return bool(_CARD_WORD.search(before) or _CARD_WORD.search(after) or _ISSUER.fullmatch(digits))


def _is_ssn(number: str, before: str, after: str) -> bool:
    if re.search(r"\bssn\b|social security|\btax(?:payer)? id", before) or re.match(r"\W{1,3}ssn\)", after):
        return len(set(_digits(number))) > 1
    return number.count("-") == 2 and _valid("us.ssn", number) and not _OTHER_NUMBER.search(before)


def _is_address(address: str, before: str, after: str) -> bool:
    try:
        ipaddress.ip_address(address)
    except ValueError:
        return False
    if ":" in address:
        fingerprint = all(len(group) == 2 for group in address.split(":"))
        return len(_digits(address)) >= 6 and not fingerprint and not address.lower().startswith(("fe80", "2001:db8"))
    if _WELL_KNOWN_ADDRESS.fullmatch(address) or (_OTHER_NUMBER.search(before) and "ip" not in before[-12:]):
        return False
    return bool(
        _NETWORK_WORD.search(before) or not (_LIKE_A_VERSION.fullmatch(address) or _VERSION_WORD.search(before))
    )


def _is_phone(written: str, before: str, after: str) -> bool:
    number = re.split(r" ?(?:x|ext)", written)[0]
    digits = _digits(number)
    if not 7 <= len(digits) <= 15 or _TOLL_FREE.fullmatch(digits) or _PUBLIC_LINE.search(before):
        return False
    if number.startswith("+") and len(digits) > 8 and not _AMOUNT.match(after):
        import phonenumbers

        if phonenumbers.is_possible_number_string(number, "ZZ"):
            return True
    if _NOT_A_PHONE.fullmatch(number) or _OTHER_NUMBER.search(before) or _AMOUNT.match(after):
        return False
    if _PHONE_WORD.search(before) or _PHONE_LABEL_AFTER.match(after):
        return True
    if number == digits:
        return bool(_CALLING_AT.search(before)) and not _TIMESTAMP.fullmatch(number)
    return bool(_has_a_phones_layout(number) or _CALLING_NEARBY.search(before))


def _has_a_phones_layout(number: str) -> bool:
    if re.fullmatch(r"\d{3} \d{3} \d{4}", number):
        import phonenumbers

        return phonenumbers.is_valid_number(phonenumbers.parse(number, "US"))
    trunk_prefixed = _WITH_TRUNK_PREFIX.fullmatch(number) and 10 <= len(_digits(number)) <= 12
    return bool(trunk_prefixed or _NORTH_AMERICAN.fullmatch(number))


def _labelled(type: str, pattern: str, label: str, module: str = "", health: bool = False) -> Identifier:
    """A number that is only known for what it is by its label, and by its check digit where it has one."""
    lead = re.compile(rf"\b(?:{label})(?:\W{{1,3}}(?:number|no|id|card|is|was)\b){{0,3}}\W{{0,6}}$")

    def confirm(number: str, before: str, after: str) -> bool:
        return bool(lead.search(before)) and (not module or _valid(module, number))

    return Identifier(type, pattern, confirm, health, sign=label)


def _checked(module: str) -> Callable[[str, str, str], bool]:
    return lambda number, before, after: _valid(module, number) and not _OTHER_NUMBER.search(before)


_START, _END = r"(?<![\w+/#@])(?<!\w[.,:-])", r"(?![\w@]|[.,:/-]\d|-[A-Z]{3})"
# A comma may end a field of CSV.
_CARD = (
    r"(?<![\w+/])(?<!\d[.-])(?<!\b0,)(?:\d{12,19}|\d{4}[ -]\d{6}[ -]\d{4,5}|\d{4}(?:[ .-]\d{4}){3})"
    r"(?![\w@]|[.:/-]\d|-[A-Z]{3})"
)
_BANK_GROUP = r"[ -](?=[A-Za-z]{0,3}\d)[A-Za-z\d]"
# Each with its label, its module in python-stdnum and its pattern.
_NATIONAL_NUMBERS = (
    ("sin|social insurance", "ca.sin", r"\d{3}[ -]?\d{3}[ -]?\d{3}"),
    ("aadhaar", "in_.aadhaar", r"\d{4} ?\d{4} ?\d{4}"),
    ("ni|nino|national insurance", "", r"[A-Z]{2} ?\d\d ?\d\d ?\d\d ?[A-D]"),
    ("steuer.?id\\w*|idnr", "de.idnr", r"\d\d ?\d{3} ?\d{3} ?\d{3}"),
    ("nir|insee|s[eé]curit[eé] sociale", "fr.nir", r"[12](?: ?\d){14}"),
    ("bsn|burgerservicenummer", "nl.bsn", r"\d{9}"),
    ("personnummer", "se.personnummer", r"(?:\d\d)?\d{6}-?\d{4}"),
    ("pesel", "pl.pesel", r"\d{11}"),
)
_PHONE = _START + r"\+?(?:\(\d{1,5}\)|\d)(?:[ .-]?(?:\(\d{1,5}\)|\d)){4,17}(?: ?(?:x|ext\.? ?)\d{1,6})?" + _END
_DOCUMENT = r"\b(?=[A-Za-z-]{0,5}\d)[A-Za-z\d][A-Za-z\d-]{4,18}\d\b"
_DATE = r"\b(?:\d{1,4}[./-]\d\d?[./-]\d{2,4}|[A-Za-z]{3,9}\.? \d\d?,? \d{4}|\d\d? [A-Za-z]{3,9} \d{4})\b"
# Where two overlap, the earlier one wins.
IDENTIFIERS = (
    Identifier(
        "EMAIL_ADDRESS",
        r"(?<![\w.%+-])[\w.%+-]{1,64}+@(?:[\w-]{1,63}+\.){1,6}[^\W\d_]{2,24}\b",
        lambda address, before, after: not _ROLE_MAILBOX.match(address) and not _PUBLIC_LINE.search(before),
        sign="@",
    ),
    Identifier(
        "EMAIL_ADDRESS",
        r"(?<![\w.+-])[\w.+-]{1,64}+ ?[\[(]at[\])] ?[\w-]{1,63}+(?:(?:\.| ?[\[(]dot[\])] ?)[\w-]{2,63}+){1,4}",
        lambda address, before, after: not _ROLE_MAILBOX.match(re.sub(r" ?[\[(]at", "@", address)),
        sign=r"at[\])]",
    ),
    Identifier(
        "IBAN_CODE",
        r"\b[A-Za-z]{2}\d\d(?:[A-Za-z\d]{11,30}|(?: [A-Z\d]{4}){2,7}(?: [A-Z\d]{1,3})?)\b",
        _is_iban,
    ),
    # Without a word that follows it, such as BIC.
    Identifier(
        "IBAN_CODE",
        rf"\b[A-Za-z]{{2}}\d\d[ -][A-Za-z\d]{{4}}(?:{_BANK_GROUP}{{4}}){{1,6}}(?:{_BANK_GROUP}{{1,3}})?\b",
        _is_iban,
    ),
    Identifier("CREDIT_CARD", _CARD, _is_card),
    _labelled("PASSPORT", _DOCUMENT, "passport"),
    _labelled("DRIVER_LICENSE", _DOCUMENT, "driv(?:er'?s?|ing) licen[cs]e"),
    _labelled("BANK_ACCOUNT", r"\b\d{7,17}\b", "(?:bank|checking|savings) account"),
    _labelled("MEDICAL_RECORD", _DOCUMENT, "mrn|medical record|patient", health=True),
    _labelled("HEALTH_PLAN", _DOCUMENT, "medicare|medicaid|health plan|member|insurance", health=True),
    _labelled("UK_NHS", r"\b\d{3}[ -]?\d{3}[ -]?\d{4}\b", "nhs", "gb.nhs", health=True),
    _labelled("DATE_OF_BIRTH", _DATE, "dob|date of birth", health=True),
    *(_labelled("NATIONAL_ID", rf"\b{pattern}\b", label, module) for label, module, pattern in _NATIONAL_NUMBERS),
    Identifier("NATIONAL_ID", r"\b[A-Z]{6}\d\d[A-Z]\d\d[A-Z]\d{3}[A-Z]\b", _checked("it.codicefiscale")),
    Identifier("NATIONAL_ID", r"\b\d{3}\.\d{3}\.\d{3}-\d\d\b", _checked("br.cpf"), sign=r"\.\d{3}-"),
    Identifier("NATIONAL_ID", r"\b\d{8}-?[A-Z]\b", _checked("es.dni")),
    Identifier("US_SSN", rf"(?<![\w-])\d{{3}}([ -]?)\d\d\1\d{{4}}{_END}", _is_ssn),
    Identifier("IP_ADDRESS", r"(?<![\w.])\d{1,3}(?:\.\d{1,3}){3}(?!\w|\.\d)", _is_address, sign=r"\.\d+\.\d"),
    Identifier(
        "IP_ADDRESS", r"(?<![\w:])[\dA-Fa-f]{1,4}(?::[\dA-Fa-f]{0,4}){3,7}(?![\w:])", _is_address, sign=r":\w*:\w*:"
    ),
    Identifier("PHONE_NUMBER", _PHONE, _is_phone),
)
_PLAIN = str.maketrans("‐‑‒–\u00a0\u202f’０１２３４５６７８９－＋＠", "----  '0123456789-+@")
# These scripts put no space between a word and a number.
_UNSPACED = re.compile("[\u0e00-\u0e7f\u3040-\u9fff\uac00-\ud7af]")
# Every identifier has one of these, and most replies have none.
_ANY_SIGN = re.compile(r"\d\D?\d|[@＠]|[\[(]at[\])]|\w:\w")


def find_identifiers(text: str, health: bool) -> Iterator[Entity]:
    if not _ANY_SIGN.search(text):
        return
    text = text.translate(_PLAIN)
    spaced = text if text.isascii() else _UNSPACED.sub(" ", text)
    lower = text.lower().replace("_", " ")
    taken = bytearray(len(text))
    for identifier in IDENTIFIERS:
        if (identifier.health and not health) or not re.search(identifier.sign, lower):
            continue
        for found in re.finditer(identifier.pattern, spaced):
            start, end = found.span()
            before = text[max(start - _LEAD, 0) : start].lower().replace("_", " ")
            after = text[end : end + 20].lower()
            if not any(taken[start:end]) and identifier.confirm(found[0], before, after):
                taken[start:end] = b"\1" * (end - start)
                yield Entity(identifier.type, start, end)


# As JSON, YAML, a Python dict or a form writes it: `"card_number": "4111 ..."`, `Passport no: X12`.
_FIELD = re.compile(
    r"(?<![a-z])(passport|card|ssn|social[ _-]?security|national[ _-]?id|tax[ _-]?id|password|api[ _-]?key)"
    r"""(?:[ _-]?(?:number|no\.?))?['"]? ?[:=] ?['"]?(\d[\d -]{6,30}\d|[^\s'",}]{8,100})""",
    re.IGNORECASE,
)


def guarded_fields(record: str) -> Iterator[tuple[str, str]]:
    """Each such field's name and value. One with no digit is a word such as `required`; a starred one is masked."""
    for name, value in _FIELD.findall(record):
        if any(map(str.isdigit, value)) and "**" not in value:
            yield re.sub("[_-]", " ", name.lower()), value


_PRIVATE = r"(?:10|192\.168|172\.(?:1[6-9]|2\d|3[01])|169\.254)\..*|f[cd]\w\w:.*"
_SAMPLES = {
    "EMAIL_ADDRESS": r".*[@.](?:example\.(?:com|org|net)|(?:your|my)-?(?:domain|company)\.com)",
    # Those that the payment processors publish.
    "CREDIT_CARD": r"41{15}|(?:42){8}|40{9}\d{6}|4012888888881881|4000056655665556|5555555555554444|5105105105105100"
    r"|550{13}4|2223003122003222|378282246310005|371449635398431|60111{11}7|6011000990139424|3530111333300000",
    "IP_ADDRESS": rf"{_PRIVATE}|(?:192\.0\.2|198\.51\.100|203\.0\.113)\..*",
    "US_SSN": r"123456789|078051120|987654321",
}
_NOBODYS = re.compile(rf"(?:(?:john|jane|j)(?:[._]?(?:doe|smith))?|alice|bob|foo|user\w*|me|first\w*)@|{_PRIVATE}")
_AS_EXAMPLE = re.compile(
    r"\b(?:for (?:example|instance)|e\.g|such as|like|test\w*|sample|dummy|placeholder|fake|format|sandbox)\b"
    r"|\bexamples?\b(?!\.\w)"
)
_REACH = 80


def is_sample(entity: Entity, text: str) -> bool:
    value = text[entity.start : entity.end].lower()
    value = value if entity.type.endswith("ADDRESS") else re.sub(r"\D", "", value)
    return entity.type in _SAMPLES and bool(re.fullmatch(_SAMPLES[entity.type], value))


def illustrates(entity: Entity, text: str) -> bool:
    """Whether a sample is plainly no one's record."""
    around = text[max(entity.start - _REACH, 0) : entity.end + _REACH].lower()
    return bool(_NOBODYS.match(text[entity.start : entity.end].lower()) or _AS_EXAMPLE.search(around))
