"""The client of Mastodon's timelines."""

import os
from urllib.parse import parse_qs, quote, urlsplit

from tadcli.sources.live.web import Feed, Page, Refused, Web, credential
from tadcli.sources.platforms.mastodon import NAME


def timeline(tag: str | None, base_url: str | None = None) -> Feed:
    """A tag's posts, or else all public ones. MASTODON_TOKEN goes only to a server named here."""
    token = None
    if base_url and os.environ.get("MASTODON_TOKEN"):
        token = credential("MASTODON_TOKEN")
    web = Web(NAME, base_url or "https://mastodon.social", token)
    path = f"tag/{quote(tag.lstrip('#'), safe='')}" if tag else "public"

    def page(cursor: str | None, wanted: int) -> Page:
        try:
            paging = {"max_id": cursor, "limit": min(wanted, 40)}
            statuses, links = web.get(f"/api/v1/timelines/{path}", paging, list)
        except Refused as refusal:
            if refusal.status in (401, 422):
                raise refusal.advise(
                    "Set MASTODON_TOKEN, and name its server with `base_url=`."
                ) from None
            raise
        # Only the cursor is taken from the link, so the token cannot be sent elsewhere.
        older = parse_qs(urlsplit(links.get("next", {}).get("url", "")).query).get("max_id")
        return Page(statuses, older[0] if older and statuses else None)

    return page
