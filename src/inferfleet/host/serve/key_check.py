"""ASGI middleware for vLLM's `--middleware`: vLLM's own key check leaves /invocations and other routes open.

This file is installed alone on the engine's path, so it imports nothing of inferfleet.
"""

from __future__ import annotations

import contextlib
import hashlib
import os
from typing import Any

OPEN_PATHS = ("/health", "/metrics", "/metrics/")


class RequireKey:
    def __init__(self, app: Any) -> None:
        self.app = app
        self.file = os.environ.get("INFERFLEET_KEYS")
        self.version: tuple[int, int] | None = None
        self.hashes = set() if self.file else {hashlib.sha256(os.environ["VLLM_API_KEY"].encode()).hexdigest()}
        self._read()

    def _read(self) -> None:
        """Again whenever the file changes, so that a new key needs no restart."""
        if self.file and (version := ((status := os.stat(self.file)).st_ino, status.st_ctime_ns)) != self.version:
            with open(self.file) as stream:
                text = stream.read()
            # A file that is lost or cut short leaves the last keys in force.
            if text.endswith("\n"):
                self.hashes, self.version = set(text.split()), version

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        if scope["type"] == "lifespan" or self._allows(scope):
            await self.app(scope, receive, send)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close", "code": 1008})
        else:
            headers = [(b"content-type", b"application/json"), (b"www-authenticate", b"Bearer")]
            await send({"type": "http.response.start", "status": 401, "headers": headers})
            await send({"type": "http.response.body", "body": b'{"error": "Unauthorized"}'})

    def _allows(self, scope: Any) -> bool:
        method = scope.get("method")
        # A browser's CORS preflight never carries the key.
        if method == "OPTIONS" or (method == "GET" and scope["path"] in OPEN_PATHS):
            return True
        scheme, _, key = dict(scope["headers"]).get(b"authorization", b"").partition(b" ")
        # The survey reports a file that is lost.
        with contextlib.suppress(OSError):
            self._read()
        return scheme.lower() == b"bearer" and hashlib.sha256(key).hexdigest() in self.hashes
