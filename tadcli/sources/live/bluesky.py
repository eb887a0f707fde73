"""The client of Bluesky's API."""

import os
from typing import Any

from tadcli.sources.live.web import Feed, Page, Refused, Web, credential
from tadcli.sources.platforms.bluesky import NAME
from tadcli.sources.post import Item


class Api:
    """Logs in with BLUESKY_HANDLE and BLUESKY_APP_PASSWORD if they are set. Search needs them."""

    def __init__(self, base_url: str | None = None) -> None:
        self._logs_in = bool(os.environ.get("BLUESKY_APP_PASSWORD"))
        usual = "https://bsky.social" if self._logs_in else "https://public.api.bsky.app"
        self.web = Web(NAME, base_url or usual)

    def search(self, query: str, *, since: str | None, until: str | None) -> Feed:
        return self._feed("searchPosts", "posts", q=query, sort="latest", since=since, until=until)

    def author(self, actor: str) -> Feed:
        return self._feed("getAuthorFeed", "feed", actor=actor.removeprefix("@"))

    def _feed(self, method: str, key: str, **given: str | None) -> Feed:
        def page(cursor: str | None, wanted: int) -> Page:
            body = self._get(method, given | {"cursor": cursor, "limit": min(wanted, 100)})
            return Page(body[key], body.get("cursor"))

        return page

    def _get(self, method: str, parameters: dict[str, Any]) -> Item:
        path = f"/xrpc/app.bsky.feed.{method}"
        if self._logs_in and not self.web.token:
            self._log_in()
        try:
            return self.web.get(path, parameters)[0]
        except Refused as refusal:
            if not self._logs_in and refusal.status in (401, 403):
                raise refusal.advise("Set BLUESKY_HANDLE and BLUESKY_APP_PASSWORD.") from None
            if not self._logs_in or "ExpiredToken" not in refusal.body:
                raise
        self._log_in()
        return self.web.get(path, parameters)[0]

    def _log_in(self) -> None:
        handle, password = credential("BLUESKY_HANDLE"), credential("BLUESKY_APP_PASSWORD")
        self.web.token = None
        self.web.secrets.add(password)
        login = {"identifier": handle.removeprefix("@"), "password": password}
        self.web.token = self.web.post("/xrpc/com.atproto.server.createSession", login)["accessJwt"]
