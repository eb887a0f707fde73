"""One small layer over HTTP for every platform: tokens, rate limits and bounded retries."""

import os
import re
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from tadcli.errors import TadError
from tadcli.progress import log
from tadcli.records.codec import loads
from tadcli.records.lines import MAX_LINE_BYTES
from tadcli.records.times import parse_time
from tadcli.sources.post import Item
from tadcli.version import __version__

ATTEMPTS = 5
LONGEST_WAIT = 16 * 60  # seconds; X's windows are fifteen minutes long
_ADVICE = {401: "Check the token.", 403: "The account lacks access to this, or has hit its cap."}
ADD_CREDIT = "Add credit, or wait for the next period."
OUT_OF_CREDIT = re.compile(r"usage-?capped|credits-?depleted|spendcap", re.IGNORECASE)

sleep = time.sleep


class Page(NamedTuple):
    items: list[Item]
    cursor: str | None  # of the next page


Feed = Callable[[str | None, int], Page]
"""Fetches the page at a cursor, asking for no more than so many posts if the platform allows."""


class Refused(TadError):
    def __init__(self, message: str, status: int, body: str, advice: str = "") -> None:
        super().__init__(f"{message} {advice}".strip())
        self.message, self.status, self.body = message, status, body

    def advise(self, advice: str) -> Refused:
        return Refused(self.message, self.status, self.body, advice)


def credential(variable: str) -> str:
    value = os.environ.get(variable, "").strip()
    if not value or not value.isascii() or not value.isprintable():
        raise TadError(f"Set the environment variable {variable}, in plain ASCII on one line.")
    return value


def back_off(attempt: int) -> int:
    """Seconds to wait before an attempt, counted from 0."""
    return 2 ** (attempt - 1) if attempt else 0


class Web:
    def __init__(self, platform: str, base_url: str, token: str | None = None) -> None:
        self.platform, self.token = platform, token
        self.secrets: set[str] = set()
        self.gap = 0  # seconds that the platform wants between two requests
        self._ready_at = 0.0
        self._client = _open_client(base_url)

    def get(self, path: str, parameters: Mapping[str, Any], shape: type = dict) -> tuple[Any, Any]:
        """The reply's JSON, and the links of its Link header."""
        given = {name: value for name, value in parameters.items() if value is not None}
        return self._send("GET", path, shape, params=given)

    def post(self, path: str, body: Item) -> Any:
        return self._send("POST", path, dict, json=body)[0]

    def _send(self, method: str, path: str, shape: type, **request: Any) -> tuple[Any, Any]:
        import httpx

        headers = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        for attempt in range(ATTEMPTS):
            self.wait(back_off(attempt))
            try:
                with self._client.stream(method, path, headers=headers, **request) as reply:
                    body = self._read_body(reply)
            except httpx.HTTPError as error:
                problem = f"could not be reached ({self.quote(str(error))})"
                continue
            if reply.is_success:
                with suppress(ValueError):
                    if isinstance(value := loads(body), shape):
                        self._ready_at = max(time.time() + self.gap, _reset_time(reply.headers))
                        return value, reply.links
                problem = "sent a reply that is cut off or not its JSON"
                continue
            status, said = reply.status_code, body.decode(errors="replace")
            problem = f"answered {status} ({self.quote(said)})"
            message = f"{self.platform} {problem}."
            if status == 402 or OUT_OF_CREDIT.search(said):
                raise Refused(message, status, said, ADD_CREDIT)
            if status != 429 and status < 500:
                raise Refused(message, status, said, _ADVICE.get(status, ""))
            self._ready_at = _reset_time(reply.headers)
        raise TadError(f"{self.platform} {problem}, {ATTEMPTS} times in a row.")

    def wait(self, at_least: float) -> None:
        seconds = max(at_least, self._ready_at - time.time())
        if seconds > LONGEST_WAIT:
            raise TadError(f"{self.platform} asks for a pause of {seconds / 60:,.0f} minutes.")
        if seconds > 5:
            log.info(f"Waiting {seconds:.0f} s for {self.platform}.")
        if seconds > 0:
            sleep(seconds)

    def _read_body(self, reply: Any) -> bytes:
        body = bytearray()
        for chunk in reply.iter_bytes():
            body += chunk
            if len(body) > MAX_LINE_BYTES:
                raise TadError(f"{self.platform} sent over {MAX_LINE_BYTES >> 20} MB in one reply.")
        return bytes(body)

    def quote(self, said: str) -> str:
        """The start of a server's words, which may echo a token."""
        for secret in filter(None, (self.token, *self.secrets)):
            said = said.replace(secret, "***")
        if said.lstrip().startswith("<"):
            return "a web page"
        return " ".join(said.split())[:200]


def _open_client(base_url: str) -> Any:
    import httpx

    try:
        url = httpx.URL(base_url if "://" in base_url else f"https://{base_url}")
    except httpx.InvalidURL:
        url = httpx.URL()
    local = url.host in ("localhost", "127.0.0.1", "::1")
    if not url.host or not (url.scheme == "https" or (url.scheme == "http" and local)):
        raise TadError("`base_url=` takes an address that starts with https://.")
    headers = {"User-Agent": f"tadcli/{__version__}"}
    # The errors below are not quoted, since a proxy's address may hold a password.
    try:
        return httpx.Client(base_url=url, headers=headers, timeout=30, trust_env=not local)
    except ImportError:
        raise TadError(
            'The environment names a SOCKS proxy. To use it, run: pip install "httpx[socks]"'
        ) from None
    except ValueError, httpx.InvalidURL:
        raise TadError(
            "ALL_PROXY, HTTPS_PROXY, HTTP_PROXY or NO_PROXY holds an address that cannot be used. "
            "A proxy's address starts with http://, https:// or socks5://."
        ) from None
    except OSError as error:
        raise TadError(
            f"Check SSL_CERT_FILE, as the certificates cannot be read ({error})."
        ) from None


def _reset_time(headers: Mapping[str, str]) -> float:
    """When the next request may go. X and Bluesky give epoch seconds, Mastodon an ISO time."""
    with suppress(ValueError):
        if after := headers.get("retry-after"):
            return time.time() + int(after) if after.isdecimal() else parse_time(after).timestamp()
        for prefix in ("x-rate-limit", "ratelimit", "x-ratelimit"):
            if headers.get(f"{prefix}-remaining") == "0":
                return parse_time(headers.get(f"{prefix}-reset")).timestamp() + 1
    return 0.0
