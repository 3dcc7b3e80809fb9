"""Requests to one inference server, and to nothing else."""

import os
import threading
from dataclasses import dataclass, field
from textwrap import shorten
from typing import Any

from ...errors import ModelError, Unreachable

_RETRIES = 4
_LONGEST_WAIT = 300  # seconds


class Refused(ModelError):
    """The server answered, and said no."""

    body = ""  # to be read, and never shown: it may repeat a key, in any spelling


class Denied(ModelError):
    """The key is wrong, or lacks a right."""


@dataclass
class Connection:
    url: str
    key_variable: str
    timeout: float
    _local: threading.local = field(default_factory=threading.local, repr=False)

    def __call__(self, route: str, **body: Any) -> Any:
        import requests

        key = os.environ.get(self.key_variable, "").strip()
        if not key.isascii() or not key.isprintable():
            raise ModelError(
                f"The key in ${self.key_variable} holds characters that HTTP cannot carry."
            )

        def sign(request: Any) -> Any:  # always given, or requests would look in ~/.netrc
            request.headers.update({"Authorization": f"Bearer {key}"} if key else {})
            return request

        options = {"auth": sign, "timeout": (10, self.timeout), "allow_redirects": False}
        try:
            reply = self._session().request(
                "POST" if body else "GET", self.url + route, json=body or None, **options
            )
        except requests.RequestException as error:
            raise Unreachable(
                f"The server at {self.url} does not answer ({type(error).__name__}). Finished rows "
                "are stored; once it is up, run again to resume."
            ) from None
        if reply.status_code in (401, 403):
            raise Denied(
                f"{self.url} refuses access ({reply.status_code}). "
                f"Put its key in ${self.key_variable}."
            )
        shown = (
            "its reply is hidden, as a key was sent." if key else shorten(reply.text[:2000], 300)
        )
        message = f"{self.url}{route} answered {reply.status_code}: {shown}"
        if reply.status_code == 429 or reply.status_code >= 502:
            raise Unreachable(f"{message} Finished rows are stored; run again to resume.")
        try:
            if reply.status_code == 200:
                return reply.json()
        except ValueError:
            message = f"{self.url}{route} did not answer in JSON."
        refused = Refused(message)
        refused.body = reply.text
        raise refused

    def _session(self) -> Any:
        if not hasattr(self._local, "session"):
            from requests import Session
            from requests.adapters import HTTPAdapter, Retry

            retry = Retry(
                _RETRIES,
                read=1,
                backoff_factor=0.5,
                allowed_methods=None,
                status_forcelist=(429, 500, 502, 503, 504),
                raise_on_status=False,
                retry_after_max=_LONGEST_WAIT,
            )
            self._local.session = session = Session()
            session.trust_env = self.url.startswith("https")  # a proxy could read plain HTTP
            session.mount(self.url, HTTPAdapter(max_retries=retry))
        return self._local.session
