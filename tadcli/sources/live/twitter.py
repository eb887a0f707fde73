"""The client of X's API. Every post that comes back is paid for."""

import re
from collections.abc import Sequence
from typing import Any

from tadcli.errors import TadError
from tadcli.sources.live.web import (
    ADD_CREDIT,
    ATTEMPTS,
    OUT_OF_CREDIT,
    Feed,
    Page,
    Refused,
    Web,
    back_off,
    credential,
)
from tadcli.sources.platforms.twitter import MISSING, NAME, missing_tweet
from tadcli.sources.post import Item

DOLLARS_A_POST = 0.005
LOOK_UP_SIZE = 100

# X documents two spellings of its parameters.
_FIELDS = {
    "tweet.fields": "created_at,note_tweet,referenced_tweets,lang",
    "expansions": "referenced_tweets.id",
}
_NEWER_FIELDS = {"post.fields": "created_at,note_post,lang", "expansions": "referenced_posts"}
_ABOUT_FIELDS = re.compile(r"tweet\.fields|expansions|note_tweet")


class Api:
    """The token comes from X_BEARER_TOKEN. Without `retweets`, a search leaves them out."""

    def __init__(self, base_url: str | None = None, retweets: bool = True) -> None:
        self.web = Web(NAME, base_url or "https://api.x.com", credential("X_BEARER_TOKEN"))
        self._retweets = retweets
        self._fields = _FIELDS

    def search(
        self, query: str, *, whole_archive: bool, since: str | None, until: str | None
    ) -> Feed:
        path, page_size = "/2/tweets/search/recent", 100
        if whole_archive:
            path, page_size = "/2/tweets/search/all", 500
            self.web.gap = 1
            since = since or "2006-03-21T00:00:00Z"
        if not self._retweets:
            query = f"({query}) -is:retweet"
        given = {"query": query, "start_time": since, "end_time": until}

        def page(cursor: str | None, wanted: int) -> Page:
            paging = {"next_token": cursor, "max_results": max(10, min(wanted, page_size))}
            for attempt in range(ATTEMPTS):
                self.web.wait(back_off(attempt))
                reply = self._get(path, given | paging)
                meta = reply.get("meta") or {}
                is_whole = len(reply.get("data") or ()) == meta.get("result_count")
                if is_whole or not _failures(reply):
                    return Page([reply | {"errors": []}], meta.get("next_token"))
            raise self._give_up(reply, "a page of results")

        return page

    def look_up(self, ids: Sequence[str]) -> Feed:
        def page(cursor: str | None, wanted: int) -> Page:
            start = int(cursor or 0)
            end = start + min(wanted, LOOK_UP_SIZE)
            return Page(self._look_up(ids[start:end]), str(end) if end < len(ids) else None)

        return page

    def _look_up(self, ids: Sequence[str]) -> list[Item]:
        """Replies that hold a tweet or an error for each of these ids, and for no other."""
        replies = []
        for attempt in range(ATTEMPTS):
            self.web.wait(back_off(attempt))
            reply = self._get("/2/tweets", {"ids": ",".join(ids)})
            tweets = {tweet["id"]: tweet for tweet in reply.get("data") or ()}
            errors = _errors_by_id(reply)
            data = [tweets[id] for id in ids if id in tweets]
            missing = [errors[id] for id in ids if id in errors and id not in tweets]
            replies.append({"data": data, "includes": reply["includes"], "errors": missing})
            ids = [id for id in ids if id not in tweets and id not in errors]
            if not ids or not _failures(reply):
                missing += [{"value": id, "type": "resource-unavailable"} for id in ids]
                return replies
        raise self._give_up(reply, f"{len(ids):,} of the tweets, such as {ids[0]},")

    def _get(self, path: str, parameters: dict[str, Any]) -> Item:
        fields: dict[str, str | None] = dict(self._fields)
        if not self._retweets:  # only a retweet needs the post that it refers to
            fields["expansions"] = None
        try:
            reply = self.web.get(path, parameters | fields)[0]
        except Refused as refusal:
            about_fields = refusal.status == 400 and _ABOUT_FIELDS.search(refusal.body)
            if not about_fields or self._fields is _NEWER_FIELDS:
                raise
            self._fields = _NEWER_FIELDS
            return self._get(path, parameters)
        if not reply.get("data") and OUT_OF_CREDIT.search(str(_failures(reply))):
            raise TadError(f"{NAME} sent no posts ({self._quote(reply)}). {ADD_CREDIT}")
        return {"includes": {}} | reply

    def _give_up(self, reply: Item, what: str) -> TadError:
        return TadError(
            f"{NAME} failed to send {what} {ATTEMPTS} times in a row ({self._quote(reply)}). "
            "Try again later."
        )

    def _quote(self, reply: Item) -> str:
        return self.web.quote(str(_failures(reply)[0]))


def _errors_by_id(reply: Item) -> dict[str, Item]:
    errors = {}
    for error in reply.get("errors") or ():
        if post := missing_tweet(error):
            errors[post.id] = error
    return errors


def _failures(reply: Item) -> list[Item]:
    """The errors inside a successful reply that are not about something deleted or protected."""
    errors = reply.get("errors") or ()
    return [error for error in errors if not str(error.get("type")).endswith(tuple(MISSING))]
