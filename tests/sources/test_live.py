import os
import sys
import time
from datetime import UTC, datetime

import pytest
from shell import parse

from tadcli.errors import TadError
from tadcli.sources.collect import collect
from tadcli.sources.live.web import ATTEMPTS, Web

FIRST = 1050118621198921729


def skeets(*numbers, cursor=None):
    record = {"createdAt": "2024-01-01T00:00:00Z"}
    posts = [
        {"uri": f"at://did:plc:a/p/{n}", "record": record | {"text": f"{n} @ann"}} for n in numbers
    ]
    return {"posts": posts, "feed": [{"post": post} for post in posts], "cursor": cursor}


def toots(*days):
    return [
        {"uri": f"https://a.example/{day}", "content": f"<p>{day}</p>", "visibility": "public"}
        | {"created_at": f"2024-01-{day:02}"}
        for day in days
    ]


def look_up(request):
    """Answers out of order. The first tweet is deleted, the second protected."""
    kinds = {FIRST: "resource-not-found", FIRST + 1: "not-authorized-for-resource"}
    ids = [int(id) for id in reversed(request.query["ids"].split(","))]
    return {
        "data": [{"id": str(id), "text": f"tweet {id - FIRST}"} for id in ids if id not in kinds],
        "errors": [{"resource_id": str(id), "type": f"p/{kinds[id]}"} for id in ids if id in kinds],
    }


IDS = "".join(f"{FIRST + i}\tclass{i % 3}\n" for i in range(150))


def test_hydration_asks_first_and_keeps_labels(run, server, monkeypatch):
    run(IDS, error="pass --hydrate")
    questions = []
    monkeypatch.setattr("tadcli.cli.terminal.confirm", questions.append)
    run(IDS, "--hydrate", server.flag, error="nothing spent")
    assert questions == ["Fetch up to 150 posts from X, for about $0.75?"]
    assert server.requests == []
    server.replies = [look_up, look_up]
    result = run(IDS + f"{FIRST + 5}\tclass2\n", "--hydrate", "--yes", server.flag)
    assert all(r["label"] == f"class{int(r['text'].split()[1]) % 3}" for r in result.records)
    assert "Read 151, wrote 149, dropped 2: 1 deleted, 1 protected" in result.said
    assert [len(request.query["ids"].split(",")) for request in server.requests] == [100, 50]
    assert server.requests[0].token == "Bearer x-secret"


@pytest.mark.parametrize(
    ("ids", "problem"),
    [("1300000000123450000", "Rounded ids"), ("1.3E+18", "Rounded ids"), ("12", "--tweet-ids")],
)
def test_nothing_is_paid_for_ids_that_name_other_posts(run, server, ids, problem):
    run(f"id,label\n{ids},a\n", "--hydrate", "--yes", server.flag, error=problem)
    assert server.requests == []


def test_no_page_is_paid_for_twice(run, server, tmp_path):
    flags = "--hydrate", "--yes", server.flag, "-o", "out"
    server.replies = [look_up, (402, {"title": "CreditsDepleted x-secret"}, {})]
    assert "x-secret" not in run(IDS, *flags, error="Add credit").said
    run(IDS[:-30] + "\n", *flags, "--skip-bad", error="not kept for this request")
    server.replies = [look_up]
    run(IDS, *flags)
    assert len({record["id"] for record in parse((tmp_path / "out").read_bytes())}) == 148
    assert len(server.requests) == 3
    assert not (tmp_path / "out.resume").exists()


def test_x_search_pages_waits_and_learns_the_newer_names(run, server):
    def page(start, **meta):
        return {"data": [{"id": str(start + i), "text": "a"} for i in range(10)], "meta": meta}

    reset = {"x-rate-limit-remaining": "0", "x-rate-limit-reset": str(int(time.time()) + 600)}
    server.replies = [
        (400, {"detail": "tweet.fields is not a parameter"}, {}),
        page(0, next_token="n"),
        (429, {}, reset),
        page(10, next_token="o"),
    ]
    flags = "--x-search", "cats", "--limit", "15", "--since", "2000-01-01", "-y", server.flag
    assert "5 past the limit" in run(None, *flags).said
    assert 500 < server.waits[0] <= 601
    last = server.requests[-1].query
    assert "post.fields" in last
    assert (last["next_token"], last["max_results"]) == ("n", "10")
    assert last["start_time"] == "2000-01-01T00:00:00Z"


def test_short_pages_go_on_and_a_repeated_cursor_ends(run, server):
    server.replies = [skeets(1, 2, cursor="a"), skeets(cursor="b"), skeets(2, 3, cursor="a")]
    result = run(None, "--bluesky-author", "@ann.example", server.flag)
    assert result.texts == ["1 @USER", "2 @USER", "3 @USER"]
    assert server.requests[0].query["actor"] == "ann.example"


def test_a_cut_off_reply_is_retried_and_the_run_resumes(run, server, tmp_path):
    flags = "--bluesky-search", "cats", "--resume", "journal", server.flag
    server.replies = [skeets(1, cursor="a"), *[b'{"posts":[{"u'] * ATTEMPTS]
    assert run(None, *flags, error="cut off").texts == ["1 @USER"]
    assert server.waits == [1, 2, 4, 8]
    kept = (tmp_path / "journal").read_bytes()
    assert b"ann" not in kept
    assert b"did:" not in kept
    (tmp_path / "journal").write_bytes(kept + kept[:50])  # as a kill leaves it
    server.replies = [(503, b"<html>", {}), skeets(2)]
    assert run(None, *flags).texts == ["1 @USER", "2 @USER"]
    assert server.requests[-1].query["cursor"] == "a"


def test_bluesky_logs_in_again_when_its_token_expires(run, server, monkeypatch):
    server.replies = [(403, b"<html>", {})]
    run(None, "--bluesky-search", "cats", server.flag, error="Set BLUESKY_HANDLE")
    monkeypatch.setenv("BLUESKY_HANDLE", "ann.example")
    monkeypatch.setenv("BLUESKY_APP_PASSWORD", "b-secret")
    server.replies = [{"accessJwt": "1st"}, (400, {"error": "ExpiredToken"}, {})]
    server.replies += [{"accessJwt": "2nd"}, skeets(1)]
    assert run(None, "--bluesky-search", "cats", server.flag).texts == ["1 @USER"]
    assert [r.token for r in server.requests[1:]] == [None, "Bearer 1st", None, "Bearer 2nd"]
    server.replies = [lambda request: (401, request.body, {})]
    assert "b-secret" not in run(None, "--bluesky-search", "cats", server.flag, error="401").said


def test_mastodon_takes_only_the_cursor_from_its_link(run, server, monkeypatch):
    monkeypatch.setenv("MASTODON_TOKEN", "m-secret")
    link = {"Link": f'<{server.flag.partition("=")[2]}/elsewhere?max_id=8>; rel="next"'}
    reset = datetime.fromtimestamp(time.time() + 200, UTC).isoformat()
    spent = {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": reset}
    older = {"Link": link["Link"].replace("=8", "=2")}
    server.replies = [(200, toots(9, 8), link | spent), (200, toots(3, 2), older)]
    result = run(None, "--mastodon-tag", "#café/", "--since", "2024-01-05", server.flag)
    assert result.texts == ["9", "8"]
    assert [request.path for request in server.requests] == [
        "/api/v1/timelines/tag/caf%C3%A9%2F"
    ] * 2
    assert server.requests[1].query == {"max_id": "8", "limit": "40"}
    assert server.requests[1].token == "Bearer m-secret"
    assert 100 < server.waits[0] <= 201


def test_refusals_name_their_remedy(run, server, monkeypatch):
    server.replies = [(422, {}, {}), (429, {}, {"Retry-After": "86400"})]
    run(None, "--mastodon-public", server.flag, error="Set MASTODON_TOKEN")
    run(None, "--mastodon-public", server.flag, error="pause of 1,440 minutes")
    run(None, "--mastodon-public", server.flag.replace("http", "ftp"), error="https://")
    monkeypatch.delenv("X_BEARER_TOKEN")
    run(None, "--x-search", "cats", server.flag, error="X_BEARER_TOKEN")


INTERNAL = {"type": "https://api.x.com/2/problems/internal-error", "title": "Internal Error"}


def test_only_the_tweets_lost_to_an_internal_error_are_asked_for_again(run, server):
    def falter(request):
        reply = look_up(request)
        return {"data": reply["data"][3:], "errors": [*reply["errors"], INTERNAL]}

    server.replies = [falter, {"errors": [INTERNAL]}, look_up, look_up]
    assert "wrote 148, dropped 2" in run(IDS, "--hydrate", "--yes", server.flag).said
    assert [len(request.query["ids"].split(",")) for request in server.requests] == [100, 3, 3, 50]
    server.replies = [{"errors": [INTERNAL]}] * ATTEMPTS
    run(IDS, "--hydrate", "--yes", server.flag, error="failed to send 100 of the tweets")


def test_errors_in_a_reply_do_not_use_up_the_limit(run, server):
    others = [{"resource_id": str(n), "type": "p/resource-not-found"} for n in range(5)]

    def noisy(request):
        reply = look_up(request)
        return reply | {"errors": others + reply["errors"]}

    server.replies = [noisy, noisy]
    result = run(IDS, "--hydrate", "--yes", "--limit", "4", server.flag)
    assert result.texts == [f"tweet {n}" for n in (2, 3, 4, 5)]
    page = {"data": [{"id": "7", "text": "a"}], "errors": others, "meta": {"result_count": 1}}
    server.replies = [{"errors": [INTERNAL]}, page]
    assert "Read 1, wrote 1" in run(None, "--x-search", "cats", "-y", server.flag).said
    server.replies = [{"errors": [{"type": "p/usage-capped"}]}]
    run(None, "--x-search", "cats", "-y", server.flag, error="Add credit")


def test_unwanted_retweets_are_not_paid_for(run, server):
    server.replies = [{"meta": {"result_count": 0}}]
    run(None, "--x-search", "cats OR dogs", "--no-retweets", "-y", server.flag)
    assert server.requests[0].query["query"] == "(cats OR dogs) -is:retweet"
    assert "expansions" not in server.requests[0].query


@pytest.mark.parametrize("flags", [(), ("--no-retweets",)])
def test_a_post_that_its_author_reposted_comes_once(run, server, flags):
    first, second = skeets(1, 2)["feed"]
    repost = first | {"reason": {"$type": "app.bsky.feed.defs#reasonRepost"}}
    server.replies = [{"feed": [repost, second, first]}]
    result = run(None, "--bluesky-author", "ann.example", server.flag, *flags)
    assert sorted(result.texts) == ["1 @USER", "2 @USER"]


def test_a_free_source_goes_on_until_the_limit_is_kept(run, server):
    def page(*days):
        return 200, toots(*days), {"Link": f'</t?max_id={days[-1]}>; rel="next"'}

    server.replies = [page(9, 8), page(7, 6), page(5, 4)]
    result = run(None, "--mastodon-public", "--until", "2024-01-07", "--limit", "2", server.flag)
    assert result.texts == ["6", "5"]


def test_a_source_that_gives_nothing_to_keep_is_left(run, server, monkeypatch):
    monkeypatch.setattr("tadcli.sources.live.fetch.MAX_IDLE_PAGES", 2)
    server.replies = [skeets(n, cursor=str(n)) for n in range(3)]
    assert "had no post to keep" in run(None, "--bluesky-author=a", "--lang=de", server.flag).said


@pytest.mark.parametrize(("scheme", "remedy"), [("socks5", r"httpx\[socks\]"), ("socks", "socks5")])
def test_a_proxy_that_cannot_be_used_is_named(server, monkeypatch, scheme, remedy):
    monkeypatch.setitem(sys.modules, "socksio", None)
    for variable in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(variable)
    monkeypatch.setenv("ALL_PROXY", server.url.replace("http://", f"{scheme}://ann:secret@"))
    with pytest.raises(TadError, match=remedy) as raised:
        Web("X", "https://api.invalid")  # making a client sends nothing
    assert "secret" not in str(raised.value)


def test_the_library_reads_live_sources_and_spends_only_when_told(server, tmp_path):
    server.replies = [skeets(1, 2)]
    journal = tmp_path / "journal"
    records = collect(bluesky_author="ann.example", base_url=server.url, resume=journal, limit=1)
    assert [record["text"] for record in records] == ["1 @USER"]
    assert not journal.exists()
    with pytest.raises(TadError, match="Pass `yes=True`"):
        list(collect(x_search="cats", base_url=server.url))
    assert len(server.requests) == 1
