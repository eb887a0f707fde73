import io
import json
import zipfile

import pytest

ID, WHEN = "1050118621198921728", "Wed Oct 10 20:19:24 +0000 2018"
DID = "did:plc:abc123"
PUBLIC = "https://www.w3.org/ns/activitystreams#Public"
TOOT = (
    '<p><span class="h-card"><a href="https://a.example/@ann" class="u-url mention">@<span>ann'
    '</span></a></span> &amp; <a class="u-url mention" href="https://b.example/x">Bob Roy</a></p>'
    '<p>see<br/><a href="https://a.example/tags/cats" class="mention hashtag">#<span>cats</span>'
    '</a> <a href="https://c.example/long"><span class="invisible">https://</span><span>c.example'
    '/l</span><span class="invisible">ong</span></a></p>'
)
TOOT_TEXT = "@USER & @USER\nsee\n#cats https://c.example/long"


def test_v1_tweets(run):
    whole = {"text": "one…", "extended_tweet": {"full_text": "one &amp;lt; two ?a=1&copy=2"}}
    tweet = {"id": 1.05e18, "id_str": ID, "created_at": WHEN, "user": {"screen_name": "ann"}}
    result = run(
        [
            tweet | whole | {"label": "a"},
            {"delete": {"status": {"id_str": "1"}}},
            {"limit": {"track": 5}},
            tweet | {"text": "RT @bob: one…", "retweeted_status": whole},
            tweet | {"full_text": "mine", "quoted_status": whole},
            tweet | {"text": "secret", "user": {"protected": True}},
        ]
    )
    text = "one &lt; two ?a=1&copy=2"
    assert result.records[0] == {
        "id": ID,
        "text": text,
        "created_at": "2018-10-10T20:19:24Z",
        "label": "a",
    }
    assert result.texts[1:] == [f"RT @USER: {text}", "mine"]
    assert "2 stream notices, 1 not public" in result.said


def test_a_stray_or_malformed_object_among_tweets_is_damage(run):
    items = [{"id_str": ID, "text": "a"}, {"event": "follow"}, {"text": "a", "extended_tweet": 5}]
    assert run(items, error="2 damaged").texts == ["a"]


@pytest.mark.parametrize("word", ["tweet", "post"])
def test_v2_pages_in_both_spellings(run, word):
    original = {"id": "5", "text": "one…", f"note_{word}": {"text": "one two #tag"}}
    reference = {"type": "retweeted", "id": "5"}
    retweet = {"id": ID, "text": "RT @a: on…", f"referenced_{word}s": [reference]}
    gone = {"resource_id": "6", "type": "https://api.x.com/2/problems/resource-not-found"}
    result = run(
        [
            {"data": [retweet], "includes": {f"{word}s": [original]}, "errors": [gone]},
            {"data": original, "__twarc": {"retrieved_at": "2024-01-01"}},
            retweet | {f"referenced_{word}s": [reference | original]},
            {"meta": {"result_count": 0}},
        ]
    )
    assert result.texts == ["RT @USER: one two #tag", "one two #tag", "RT @USER: one two #tag"]
    assert [r.get("created_at") for r in result.records[:2]] == ["2018-10-10T20:19:24.211Z", None]
    assert "1 deleted" in result.said


def test_the_personal_archive_gives_whole_tweets_and_no_messages(run, tmp_path):
    def script(kind, *items):
        return f"window.YTD.{kind}.part0 = {json.dumps(items, indent=2)};"

    def tweet(text):
        return {"tweet": {"id_str": ID, "created_at": WHEN, "full_text": text}}

    note = {"createdAt": "2018-10-10T20:19:24.000Z", "core": {"text": "a long & whole post"}}
    files = {
        "tweets-part1.js": script("tweets", tweet("second")),
        "tweets.js": script("tweets", tweet("@bob a long &amp; wh… https://t.co/x")),
        "note-tweet.js": script("note_tweet", {"noteTweet": note}),
        "deleted-tweets.js": script("deleted_tweets", tweet("regret")),
        "direct-messages.js": script("direct_messages", {"text": "secret"}),
    }
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(f"data/{name}", content)
            (tmp_path / name).write_text(content)
    assert run(file.getvalue()).texts == ["a long & whole post", "second"]
    assert run(None, "tweets.js").texts == ["a long & whole post"]
    run(None, "direct-messages.js", error="does not hold an archive's posts")


def test_bluesky_views_and_jetstream(run, monkeypatch):
    def facet(start, end, **feature):
        return {"index": {"byteStart": start, "byteEnd": end}, "features": [feature]}

    facets = [facet(5, 12, did=DID), facet(13, 27, uri="https://a.example/long")]
    record = {"text": "🙂 Ann Lee a.example/l...", "facets": facets, "createdAt": "2030-01-01"}
    uri = f"at://{DID}/app.bsky.feed.post/3k"
    view = {"uri": uri, "record": record, "indexedAt": "2024-01-01T00:00:00Z"}
    commit = {
        "operation": "create",
        "collection": "app.bsky.feed.post",
        "rkey": "3k",
        "record": record,
    }
    items = [
        {"posts": [view]},
        {"feed": [{"post": view}, {"post": view, "reason": {"$type": "defs#reasonRepost"}}]},
        {"did": DID, "time_us": 1704067200 * 10**6, "commit": commit},
        {"$type": "message", "payload": commit | {"did": DID, "time": "2024-01-01T00:00:00Z"}},
        {"did": DID, "time_us": 1, "kind": "identity"},
        view | {"author": {"labels": [{"val": "!no-unauthenticated"}]}},
    ]
    result = run(items, "--no-retweets")
    id = result.records[0]["id"]
    text = "🙂 @USER https://a.example/long"
    assert result.records == [{"id": id, "text": text, "created_at": "2024-01-01T00:00:00Z"}] * 4
    assert id.isalnum()
    assert run([view], "--no-anonymise").records[0]["id"] == uri
    assert "over a day before" in run([view | {"indexedAt": "2031-01-01"}]).said
    monkeypatch.setenv("TADCLI_ID_KEY", "pepper")
    assert run([view]).records[0]["id"] != id


def test_mastodon_statuses(run):
    status = {"id": "1", "uri": "https://a.example/users/ann/statuses/1", "content": TOOT}
    status |= {"created_at": "2023-01-01T00:00:00.000Z", "visibility": "public", "reblog": None}
    statuses = [
        status | {"spoiler_text": "Pets"},
        status | {"content": "", "reblog": status},
        status | {"visibility": "direct"},
    ]
    result = run(json.dumps(statuses))
    assert result.texts == [f"Pets\n{TOOT_TEXT}", TOOT_TEXT]
    assert result.records[0]["id"].isalnum()
    assert len(run(statuses, "--include-private").records) == 3
    quoted = TOOT.replace('"', '""')
    assert run(f'content,visibility\n"{quoted}",public\nsecret,private').texts == [TOOT_TEXT]


def test_the_mastodon_outbox_leaves_out_what_was_not_public(run):
    def create(text, **audience):
        return {"type": "Create", "object": {"content": text, "published": "2023-01-01"} | audience}

    outbox = [
        create("open", to=[PUBLIC]),
        create("unlisted", to=["followers"], cc=[PUBLIC]),
        create("secret", to=["followers"]),
        {"type": "Announce", "object": "https://a.example/1"},
    ]
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("outbox.json", json.dumps({"id": "outbox.json", "orderedItems": outbox}))
        archive.writestr("likes.json", "{}")
    assert run(file.getvalue()).texts == ["open", "unlisted"]


def test_reddit(run):
    base = {
        "id": "ab",
        "created_utc": "1614852000.0",
        "created": 1,
        "author": "ann",
        "category": "x",
    }
    result = run(
        [
            base | {"body": "&gt; ask /u/bob_1"},
            base | {"title": "Title", "selftext": "Words"},
            base | {"title": "Title", "selftext": "[removed]"},
            base | {"body": "[deleted]"},
            base | {"body": "regret", "_meta": {"was_deleted_later": True}},
        ]
    )
    assert result.records[0] == {
        "id": "t1_ab",
        "text": "> ask @USER",
        "created_at": "2021-03-04T10:00:00Z",
    }
    assert result.texts[1:] == ["Title\nWords", "Title"]
    assert result.records[1]["id"] == "t3_ab"
    assert "2 deleted" in result.said


@pytest.mark.parametrize(
    "content",
    [
        '<p class="quote-inline">RE: <a href="https://a.example/@ann/1"><span>a</span></a></p>'
        "<p>So true</p>",
        '<p>So true<span class="quote-inline"><br><br>RE: <a href="https://a.example/1">'
        '<span class="invisible">https://</span>a</a></span></p>',
    ],
)
def test_a_mastodon_quote_is_its_own_text(run, content):
    assert run([{"reblog": None, "content": content}], "--no-retweets").texts == ["So true"]


def test_jetstream_drops_an_account_while_its_profile_hides_it(run):
    def event(collection, **record):
        commit = {"operation": "create", "collection": f"app.bsky.{collection}", "rkey": "k"}
        return {"did": DID, "time_us": 1704067200 * 10**6, "commit": commit | {"record": record}}

    hidden = {"values": [{"val": "!no-unauthenticated"}]}
    events = [
        event("feed.post", text="unknown"),
        event("actor.profile", labels=hidden),
        event("feed.post", text="hidden"),
        event("actor.profile", displayName="Ann"),
        event("feed.post", text="shown"),
        event("feed.post", text="hidden itself", labels=hidden),
    ]
    result = run(events)
    assert result.texts == ["unknown", "shown"]
    assert "posts of such accounts may remain" in result.said


def test_only_errors_about_a_tweet_count_as_missing_tweets(run):
    gone = {"value": "6", "type": "p/resource-not-found"}
    errors = [gone, gone | {"resource_type": "user"}, {"type": "p/internal-error"}]
    assert "Read 1, wrote 0, dropped 1: 1 deleted." in run([{"errors": errors}]).said
