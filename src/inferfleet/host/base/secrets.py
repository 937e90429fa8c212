"""Which environment variables are kept from units, diffs and logs."""

import re

SECRET_NAME = re.compile(r"(^|_)(KEY|TOKEN|SECRET|PASSWORD|PASS|CREDENTIALS?)$", re.IGNORECASE)
URL_WITH_LOGIN = re.compile(r"://[^/\s]*@")


def is_secret(name: str, value: str) -> bool:
    return bool(SECRET_NAME.search(name) or URL_WITH_LOGIN.search(value))
