"""Twitter v1.1 JSONL to anonymised records with pandas, in chunks so that memory stays flat."""

import sys

import pandas as pd

PROFILE = (
    r"(?i)(?:https?://)?(?:www\.)?\b(?:twitter|x|instagram|facebook)\.com/\S+"
    r"|https?://\S+/(?:@|(?:u|users?|profile)/)\S+"
)
ADDRESS = r"\w[\w.+%-]*@[\w-]+(?:\.[\w-]+)+"
MENTION = r"\B@\w+(?:[.@-]\w+)*"


def whole(tweet):
    return tweet.get("extended_tweet", {}).get("full_text") or tweet["text"]


def convert(tweets):
    tweets = tweets[tweets["id_str"].notna()]
    tweets = tweets[~tweets["user"].map(lambda user: user["protected"]).astype(bool)]
    long = tweets["extended_tweet"].dropna().map(lambda extended: extended["full_text"])
    retweeted = "RT @USER: " + tweets["retweeted_status"].dropna().map(whole)
    text = retweeted.combine_first(long).combine_first(tweets["text"])
    for entity, character in [("&lt;", "<"), ("&gt;", ">"), ("&amp;", "&")]:
        text = text.str.replace(entity, character)
    for pattern, mask in [(PROFILE, "HTTPURL"), (ADDRESS, "EMAIL"), (MENTION, "@USER")]:
        text = text.str.replace(pattern, mask, regex=True)
    time = pd.to_datetime(tweets["created_at"], format="%a %b %d %H:%M:%S +0000 %Y", utc=True)
    return pd.DataFrame({"id": tweets["id_str"], "text": text, "created_at": time})


with pd.read_json(sys.argv[1], lines=True, chunksize=2000, dtype=False) as chunks:
    for chunk in chunks:
        records = convert(chunk)
        options = {"orient": "records", "lines": True, "force_ascii": False, "date_unit": "s"}
        sys.stdout.write(records.to_json(date_format="iso", **options))
