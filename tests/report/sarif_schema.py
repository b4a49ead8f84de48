"""The part of SARIF 2.1.0 that ARES uses. Nothing else is allowed, so check additions against OASIS's standard."""


def closed(required, **optional):
    return {"type": "object", "required": [*required], "properties": required | optional, "additionalProperties": False}


def many(item, unique=False):
    return {"type": "array", "items": item, "uniqueItems": unique}


TEXT, PLACE = {"type": "string"}, {"type": "integer", "minimum": 1}
URI = {"type": "string", "pattern": r"^[A-Za-z0-9._~:/?#@!$&'()*+,;=%-]+$"}
LEVEL = {"enum": ["none", "note", "warning", "error"]}
MESSAGE = closed({"text": TEXT})
BAG = {"type": "object", "properties": {"tags": many(TEXT, unique=True)}}
RULE = closed(
    {"id": TEXT, "shortDescription": MESSAGE, "fullDescription": MESSAGE, "help": MESSAGE},
    defaultConfiguration=closed({"level": LEVEL}),
    properties=BAG,
)
REGION = closed(dict.fromkeys(["startLine", "startColumn", "endLine", "endColumn"], PLACE))
LOCATION = closed({"physicalLocation": closed({"artifactLocation": closed({"uri": URI}), "region": REGION})})
SUPPRESSION = closed(
    {"kind": {"enum": ["inSource", "external"]}},
    status={"enum": ["accepted", "underReview", "rejected"]},
    justification=TEXT,
)
RESULT = closed(
    {"ruleId": TEXT, "message": MESSAGE, "locations": many(LOCATION)},
    level=LEVEL,
    partialFingerprints={"type": "object", "additionalProperties": TEXT},
    baselineState={"enum": ["new", "unchanged", "updated", "absent"]},
    suppressions=many(SUPPRESSION, unique=True),
    properties=BAG,
)
INVOCATION = closed(
    {"executionSuccessful": {"type": "boolean"}},
    toolExecutionNotifications=many(closed({"message": MESSAGE}, level=LEVEL)),
)
RUN = closed(
    {"tool": closed({"driver": closed({"name": TEXT}, version=TEXT, rules=many(RULE, unique=True))})},
    automationDetails=closed({"id": TEXT}),
    invocations=many(INVOCATION),
    results=many(RESULT),
    properties=BAG,
)
SARIF = closed({"$schema": URI, "version": {"const": "2.1.0"}, "runs": many(RUN)})
