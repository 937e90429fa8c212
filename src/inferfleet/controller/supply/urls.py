"""URLs may hold a password or a signed query. The desired state, which is logged and stored, gets neither."""

from __future__ import annotations

import base64
from pathlib import Path
from urllib.parse import unquote, urlsplit, urlunsplit

from ansible import constants

from ...host.base.errors import InputError
from ...host.base.files import sha256_json, write_atomic


def is_url(text: str) -> bool:
    return "://" in text


def public(url: str) -> str:
    try:
        parts = urlsplit(url)
        # A raw / ? or # ends the host early, and the password then passes for a port and a path.
        _ = parts.port
    except ValueError:
        place = url.rpartition("@")[2].partition("?")[0]
        raise InputError(
            f"The URL of {place} has a bad host or port. In a password, percent-encode / ? # [ and ], as in %2F."
        ) from None
    # In ssh://git@host/ the user is an address, not a secret.
    host = parts.netloc if parts.scheme == "ssh" and not parts.password else parts.netloc.rpartition("@")[2]
    return urlunsplit((parts.scheme, host, parts.path, "", ""))


def authorization(url: str) -> str | None:
    """The URL's login, as the value of an Authorization header."""
    parts = urlsplit(url)
    login = unquote(f"{parts.username}:{parts.password or ''}").encode()
    return f"Basic {base64.b64encode(login).decode()}" if parts.username else None


def conceal(url: str, pin: str) -> str:
    """The public form of `url`. For the rest of this run, `reveal` turns it back."""
    shown = public(url)
    if shown != url:
        write_atomic(_note(shown, pin), url.encode(), 0o600)
    return shown


def reveal(shown: str, pin: str) -> str:
    note = _note(shown, pin)
    return note.read_text() if note.exists() else shown


def _note(shown: str, pin: str) -> Path:
    # Ansible makes this private folder for each run, shares it among the forks, and removes it at the end.
    return Path(constants.DEFAULT_LOCAL_TMP) / f"url-{sha256_json([shown, pin])}"
