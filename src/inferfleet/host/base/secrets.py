"""Which environment variables are kept from units, diffs and logs."""

import re

_LAST_WORD = "KEY|TOKEN|SECRET|PASSWORD|PASS|CREDENTIALS?"
# These mean a secret with no underscore before them, too.
_ENDING = "PASS(?:WORD|WD|PHRASE)|SECRET|(?:API|AUTH|ACCESS|SECRET|PRIVATE)(?:KEY|TOKEN)"
SECRET_NAME = re.compile(rf"(^|_)({_LAST_WORD})$", re.IGNORECASE)
JOINED_NAME = re.compile(rf"({_ENDING})$", re.IGNORECASE)
URL_WITH_LOGIN = re.compile(r"://[^/\s]*@")
# As in a command line, which a table of processes may cut short, or an error may quote.
SECRET_TEXT = re.compile(
    rf"((?:{_LAST_WORD}|{_ENDING})s?=|-(?:{_LAST_WORD}|\w*(?:{_ENDING}))s? +(?!--))[^\s|]+|(://)[^/\s]*(?=@)",
    re.IGNORECASE,
)
MASK = "********"


def masked(text: str) -> str:
    return SECRET_TEXT.sub(rf"\1\2{MASK}", text)


def is_secret(name: str, value: str) -> bool:
    return bool(JOINED_NAME.search(name)) or was_always_secret(name, value)


def was_always_secret(name: str, value: str) -> bool:
    """Any other secret may still stand in the unit that an earlier inferfleet wrote."""
    return bool(SECRET_NAME.search(name) or URL_WITH_LOGIN.search(value))
