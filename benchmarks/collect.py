"""Convert a stream dump of Twitter v1.1 tweets, against pandas doing the same work."""

import json
from datetime import UTC, datetime
from itertools import cycle
from pathlib import Path

from benchmarks.harness import Bench, peer, read

_NO_ENTITIES = {"hashtags": [], "urls": [], "user_mentions": [], "symbols": []}


def _user(number: int) -> dict:
    picture = f"pbs.twimg.com/profile_images/{number}/normal.jpg"
    counts = ("followers", "friends", "listed", "favourites", "statuses")
    colours = ("background", "link", "sidebar_border", "sidebar_fill", "text")
    return {
        "id": number,
        "id_str": str(number),
        "name": f"Account {number}",
        "screen_name": f"account{number}",
        "location": "Somewhere",
        "description": "An account made up for a benchmark, with a line or so about itself.",
        "protected": False,
        "verified": False,
        "created_at": "Tue Mar 03 10:00:00 +0000 2015",
        "profile_image_url": f"http://{picture}",
        "profile_image_url_https": f"https://{picture}",
        **{f"{name}_count": number % 997 for name in counts},
        **{f"profile_{name}_color": "C0DEED" for name in colours},
    }


def _tweet(number: int, text: str) -> dict:
    second = 1_630_454_400 + number * 7
    id = (second * 1000 - 1_288_834_974_657 << 22) + number % 4096
    text = text.replace("&", "&amp;").replace("@USER", f"@account{number % 9973}")
    replies = ("status_id", "status_id_str", "user_id", "user_id_str", "screen_name")
    tweet = {
        "created_at": f"{datetime.fromtimestamp(second, UTC):%a %b %d %H:%M:%S +0000 %Y}",
        "id": id,
        "id_str": str(id),
        "text": text[:140],
        "source": '<a href="https://mobile.twitter.com" rel="nofollow">Twitter Web App</a>',
        "truncated": len(text) > 140,
        **{f"in_reply_to_{name}": None for name in replies},
        "user": _user(number % 99_991),
        **dict.fromkeys(("geo", "coordinates", "place", "contributors")),
        **{f"{name}_count": 0 for name in ("quote", "reply", "retweet", "favorite")},
        "entities": _NO_ENTITIES,
        "lang": "en",
    }
    if tweet["truncated"]:
        tweet["extended_tweet"] = {"full_text": text, "entities": _NO_ENTITIES}
    return tweet


def _dump(bench: Bench, count: int) -> Path:
    """Real texts in made-up tweets. A third are retweets, and deletion notices come between."""
    path = bench.work / f"tweets-{count}.jsonl"
    if not path.exists():
        texts = cycle(post["text"] for post in read(bench.data / "hashtag_posts.jsonl"))
        with path.with_suffix(".part").open("w") as out:
            for number, text in zip(range(count), texts, strict=False):
                tweet = _tweet(number, text)
                if number % 3 == 0:
                    tweet = _tweet(number + 1, f"RT @USER: {text}"[:140]) | {
                        "retweeted_status": tweet
                    }
                if number % 50 == 0:
                    print(json.dumps({"delete": {"status": {"id_str": str(number)}}}), file=out)
                print(json.dumps(tweet, separators=(",", ":")), file=out)
        path.with_suffix(".part").replace(path)
    return path


def run(bench: Bench) -> None:
    for count in bench.sizes:
        dump = _dump(bench, count).name
        bench.compare(
            f"collect, {count:,} tweets",
            f"tadcli collect {dump}",
            {"pandas": f"{peer('collect_pandas')} {dump}"},
        )
