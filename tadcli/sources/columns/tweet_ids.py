"""Whether the ids of a table are those of tweets, and so hold the time of posting."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from tadcli.records.times import BadTime, parse_time
from tadcli.sources.platforms import snowflake
from tadcli.sources.post import Post

_SLACK = timedelta(days=2)  # for zones, and for dates without a time of day


def are_tweets(posts: Sequence[Post], named_for_tweets: bool, to_look_up: bool) -> bool | None:
    """None if the ids are as long as those of tweets, but nothing shows that they are."""
    decoded = [(post, when) for post in posts if (when := snowflake.time_of(post.id))]
    if 2 * len(decoded) <= len(posts):
        return named_for_tweets and to_look_up
    if to_look_up:
        return True
    verdicts = [_agrees(post.time, when) for post, when in decoded if post.time is not None]
    if True in verdicts or False in verdicts:
        return verdicts.count(True) > verdicts.count(False)
    has_links = 10 * sum("//t.co/" in post.text for post in posts) > len(posts)
    if named_for_tweets or has_links or snowflake.minted_by_x([post.id for post in posts]):
        return True
    return None


def _agrees(time: object, decoded: datetime) -> bool | None:
    """None if the time cannot be read."""
    readings = []
    for day_first in (True, False):
        try:
            readings.append(parse_time(time, day_first))
        except BadTime:
            continue
    if not readings:
        return None
    return any(abs(reading - decoded) < _SLACK for reading in readings)
