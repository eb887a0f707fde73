"""Exports of collectors that tadcli has no parser for. The shapes are theirs, the posts made up."""

import json

import pytest

TEXT, TIME, EPOCH = "the ferry is late again", "2022-05-06T07:08:09Z", 1651820889
LOCAL = "2022-05-06 07:08:09"
TWEET_ID = str((EPOCH * 1000 - 1288834974657) << 22 | 12345)
PERSON = {"id": "9", "name": "Ann", "created_at": "2009-01-01T00:00:00Z", "text": "about me"}


def fields(result, *names):
    return [tuple(record.get(name) for name in names) for record in result.records]


def web_tweet(text, **more):
    legacy = {"full_text": text, "created_at": "Fri May 06 07:08:09 +0000 2022"}
    return {"__typename": "Tweet", "rest_id": TWEET_ID, "legacy": legacy | more}


SHAPES = {
    "youtube api": {
        "kind": "youtube#commentThreadListResponse",
        "pageInfo": {"totalResults": 1},
        "items": [
            {
                "id": "Ug1",
                "snippet": {
                    "videoId": "v",
                    "topLevelComment": {
                        "id": "Ug1",
                        "snippet": {"textDisplay": f"<b>{TEXT}</b>", "textOriginal": TEXT}
                        | {"publishedAt": TIME, "updatedAt": "2023-01-01T00:00:00Z"},
                    },
                },
                "replies": {"comments": [{"snippet": {"textOriginal": "so it is"}}]},
            }
        ],
    },
    "youtube-comment-downloader": {"cid": "U1", "text": TEXT, "time": "2 years ago"}
    | {"author": "@ann", "votes": "3", "heart": False, "time_parsed": float(EPOCH)},
    "discordchatexporter": {
        "guild": {"id": "1", "name": "Harbour"},
        "channel": {"id": "2", "type": "GuildTextChat", "topic": "all about the boats"},
        "exportedAt": "2024-01-01T00:00:00+00:00",
        "messages": [
            {"id": "3", "timestamp": "2022-05-06T09:08:09+02:00", "timestampEdited": None}
            | {"content": TEXT, "author": PERSON, "attachments": []}
        ],
    },
    "slack": [
        {"type": "message", "user": "U1", "text": TEXT, "ts": f"{EPOCH}.000000"}
        | {"thread_ts": "1651000000.000100", "blocks": [{"type": "rich_text"}]}
    ],
    "tiktok research api": {
        "data": {
            "videos": [{"id": 7, "create_time": EPOCH, "username": "a", "video_description": TEXT}],
            "cursor": 1,
        },
        "error": {"code": "ok", "message": ""},
    },
    "apify tiktok": [{"id": "7", "text": TEXT, "createTimeISO": TIME, "authorMeta": PERSON}],
    "facebook download": [
        {"timestamp": EPOCH, "data": [{"post": TEXT}, {}], "title": "Ann updated her status."}
    ],
    "snscrape by mongoexport": {
        "_id": {"$oid": "62f0"},
        "_type": "snscrape.modules.twitter.Tweet",
        "date": {"$date": TIME},
        "content": TEXT,
        "renderedContent": f"{TEXT}…",
        "user": PERSON,
        "sourceLabel": "Twitter for Android",
    },
    "elasticsearch": {
        "took": 3,
        "hits": {"hits": [{"_id": "a", "_source": {"message": TEXT, "@timestamp": TIME}}]},
    },
    "reddit listing": {
        "kind": "Listing",
        "data": {"children": [{"kind": "t1", "data": {"body": TEXT, "created_utc": EPOCH}}]},
    },
    "hugging face rows": {"rows": [{"row_idx": 0, "row": {"text": TEXT, "date": TIME}}]},
    "pandas split": {"columns": ["text", "date"], "index": [0], "data": [[TEXT, EPOCH * 1000]]},
    "lists by column": {"text": [TEXT], "date": [TIME]},
    "keyed by id": {"12": {"tweet_text": TEXT, "date": TIME}},
    "browser extension": {"item_id": TWEET_ID, "timestamp_collected": 1.7e12, "id": 1}
    | {"data": web_tweet(TEXT)},
    "google play": "reviewId,userName,content,score,at,replyContent,repliedAt\n"
    f"r1,Ann Lee Roy,{TEXT},2,{LOCAL},we are sorry to hear it,2022-06-01 00:00:00\n",
    "crowdflower": "_unit_id,_golden,_last_judgment_at,text,written\n"
    f"1,false,1/28/2023 19:02:18,{TEXT},{LOCAL}\n",
    "unusual names": f"UserLocation,When,Likes,Said\nby the old harbour wall,{LOCAL},1,{TEXT}\n",
    "a zone that is unknown": "created_at,date,time,timezone,tweet\n"
    f"2022-05-06 16:08:09 Tokyo Standard Time,2022-05-06,16:08:09,+0900,{TEXT}\n",
    "only the id gives the time": f"tweet_id,created_at,tweet\n{TWEET_ID},6 Mayo 2022,{TEXT}\n",
}


@pytest.mark.parametrize("shape", SHAPES)
def test_the_text_and_time_are_found_with_no_option(run, shape):
    content = SHAPES[shape]
    result = run(content if isinstance(content, str) else json.dumps(content, indent=1))
    assert fields(result, "text", "created_at", "label") == [(TEXT, TIME, None)]


def test_columns_in_another_script_are_known_by_their_cells(run):
    result = run(f"id,用户昵称,微博正文,转发数,发布时间\n1,小明,渡轮今天又晚点了,3,{LOCAL}\n")
    assert fields(result, "text", "created_at") == [("渡轮今天又晚点了", TIME)]


def test_a_label_is_known_by_the_end_of_its_name_unless_a_program_gave_it(run):
    assert fields(run("text,ferry_stance,ferry_stance_score\na,for,0.5\n"), "label") == [("for",)]
    assert fields(run("text,predicted_label,vaderSentiment\na,for,pos\n"), "label") == [(None,)]


def test_cells_decide_nothing_between_equals(run):
    run(f"Before,After\n{TEXT},the ferry is on time now\n", error="unclear where the text is")
    assert fields(run(f"text,opened,closed\na,{LOCAL},2023-01-01\n"), "created_at") == [(None,)]


def test_tweet_ids_outrank_a_date_under_an_unusual_name(run):
    result = run(f"tweet_id,text,event_day\n{TWEET_ID},a,2020-01-01\n")
    assert fields(result, "created_at") == [(TIME,)]


def test_a_local_time_never_stands_in_for_one_with_an_unknown_zone(run):
    content = "created_at,date,time,text\n2022-05-06 16:08:09 CST,2022-05-06,16:08:09,a\n"
    assert "zone CST is unclear" in run(content, error="damaged").said


def test_a_usual_name_that_holds_links_is_not_the_text(run):
    link = {"id": "1", "date": LOCAL, "caption": "news.example", "title": "Ferry late"}
    assert run([link]).texts == ["Ferry late"]
    result = run([link, link | {"message": TEXT}])
    assert result.texts == [TEXT]
    assert "1 without text" in result.said
    run([link] * 15_000 + [link | {"message": TEXT}], error='may be "title" or "message"')


def test_a_post_with_its_text_under_another_name_is_not_passed_over(run):
    run([{"id": 1, "text": "a"}, {"id": 2, "body": "b"}], error="1 damaged")


def test_a_chat_gives_its_messages_unless_it_is_private(run):
    name = {"type": "mention_name", "text": "Ann Lee", "user_id": 5}
    messages = [
        {"id": 1, "type": "service", "date": LOCAL, "date_unixtime": "1651000000", "text": ""},
        {"id": 2, "date": "2022-05-06T09:08:09", "date_unixtime": str(EPOCH)}
        | {"text": ["ask ", name, " ", {"type": "hashtag", "text": "#ferry"}]},
    ]
    chat = {"name": "Harbour", "type": "public_channel", "messages": messages}
    assert fields(run([chat]), "text", "created_at") == [("ask @USER #ferry", TIME)]
    for private in ({"type": "personal_chat"}, {"channel": {"type": "DirectTextChat"}}):
        assert "2 not public" in run([chat | private]).said
        assert len(run([chat | private], "--include-private").records) == 1


def test_tweets_of_the_web_app_are_whole(run):
    long = web_tweet("one…") | {"note_tweet": {"note_tweet_results": {"result": {"text": "one 2"}}}}
    retweet = web_tweet("RT @ann: on…", retweeted_status_result={"result": long})
    locked = {"core": {"user_results": {"result": {"privacy": {"protected": True}}}}}
    results = [long, {"tweet": retweet}, long | locked]
    result = run([{"id": 1, "data": each, "label": "x"} for each in results])
    assert fields(result, "id", "text", "label") == [
        (TWEET_ID, "one 2", "x"),
        (TWEET_ID, "RT @USER: one 2", "x"),
    ]


def test_an_error_offers_nested_paths(run):
    run([{"meta": {"a": 1}, "doc": {"w": "x"}}], error="Inside them are: meta.a, doc.w.")


def test_what_r_writes(run):
    content = (
        '"","status_id","created_at","text","label"\n'
        f'"1","x{TWEET_ID}",NA,"wet <U+0001F327> <U+D83D><U+DE42>",NA\n'
        f'"2","x{TWEET_ID}",NA,"say ""NA"" again","NA"\n'
    )
    assert fields(run(content), "id", "text", "label") == [
        (TWEET_ID, "wet 🌧 🙂", None),
        (TWEET_ID, 'say "NA" again', "NA"),
    ]
    assert fields(run("text,likes,label\na,3,x\nb,NA,NA\n"), "label") == [("x",), (None,)]


@pytest.mark.parametrize("label", ["NA", "-1"])
def test_a_class_that_may_mean_missing_is_kept_and_named(run, label):
    content = f"text,label\na,EU\nb,{label}\nc,nan\n"
    result = run(content)
    assert fields(result, "label") == [("EU",), (label,), (None,)]
    assert f"--relabel {label}= leaves them unlabelled" in result.said
    assert fields(run(content, f"--relabel={label}="), "label") == [("EU",), (None,), (None,)]


def test_escapes_are_decoded_in_any_file(run):
    content = "class,tweet\n1,salt &amp; pepper &lt;3 &#128514; &amp;lt; ?a=1&copy=2 R&D;\n"
    assert run(content).texts == ["salt & pepper <3 😂 &lt; ?a=1&copy=2 R&D;"]
    assert run([{"post": "Grüße 🙂".encode().decode("latin-1")}, {"post": "Ça été"}]).texts == [
        "Grüße 🙂",
        "Ça été",
    ]


@pytest.mark.parametrize("id", [TWEET_ID, "1"])
def test_a_written_line_break_hides_no_handle_or_tag(run, id):
    content = f"id,created_at,text\n{id},2022-05-06T07:08:09.000Z,thanks\\n@ann for it\\n#rain\n"
    result = run(content, "--hashtags", "1")
    assert fields(result, "label") == [("rain",)]
    assert "@USER for it" in result.texts[0]


def test_fasttext(run):
    content = '__label__a one, two\n"__label__b say ""no"""\n\nthree __label__a\n no label\n'
    assert fields(run(content), "text", "label") == [
        ("one, two", "a"),
        ('say "no"', "b"),
        ("three", "a"),
        ("no label", None),
    ]
    assert fields(run("__label__b __label__a , one\n"), "text", "label") == [("one", ["a", "b"])]
