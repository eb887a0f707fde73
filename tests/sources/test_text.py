import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from tadcli.text.anonymise import anonymise
from tadcli.text.hashtags import fold, hashtags, without_hashtags

examples = settings(derandomize=True, max_examples=200, deadline=None, database=None)
handles = st.from_regex(r"q[a-z0-9_]{2,10}(\.q[a-z]{2,5}){0,2}(@q[a-z]{3}\.org)?", fullmatch=True)
PIECES = [
    *"@＠#＃.-/:_ \n'a1é猫",
    "RT",
    "USER",
    "u/",
    "abc",
    "https://",
    "x.com",
    ".org",
    "tag",
    "TAG",
]
posts = st.lists(st.sampled_from(PIECES), max_size=14).map("".join)


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("RT@ann: .@Bob_1's (＠cat), cc@dan", "RT@USER: .@USER's (@USER), cc@USER"),
        ("@ann-b.bsky.social, @josé@a.example. ann.bsky.social", "@USER, @USER. @USER"),
        ("ask u/ann or /u/bob\\_1", "ask @USER or @USER"),
        ("回复@小明_88 你好//@abc小红:好 @annさん", "回复@USER 你好//@USER:好 @USERさん"),
        ("ann.lee+x@mail.example.org, write...bob@a.org", "EMAIL, write...EMAIL"),
        ("https://twitter.com/ann/status/1?s=2, (x.com/ann)", "HTTPURL, (HTTPURL)"),
        ("https://a.example/@josé https://bsky.app/profile/ann.example.", "HTTPURL HTTPURL."),
        ("https://www.reddit.com/user/ann/ instagram.com/ann?igsh=1&a=b", "HTTPURL HTTPURL"),
        (r"a\n@ann b\xa6@bob%20@cat\nu/dan_1", r"a\n@USER b\xa6@USER%20@USER\n@USER"),
        (r"&#64;ann &#x40;bob &amp;#64;cat \u0040dan <@U12|eve>", "@USER @USER @USER @USER @USER"),
        ("https://a.example/?to=ann%40b.org&x=1", "https://a.example/?to=EMAIL&x=1"),
        ("ann [at] b [dot] org, bob(at)c.org", "EMAIL, EMAIL"),
        ("+1 202 555 0147, +44 (0)20 7946 0958 or tel:+12025550147", "PHONE, PHONE or tel:PHONE"),
        ("(202) 555-0147; 1-800-555-0199. 202.555.0147", "PHONE; PHONE. PHONE"),
        ("at 07700 900123, on 06.39.98.12.34, in (02) 5550 1234", "at PHONE, on PHONE, in PHONE"),
        ("call me on 5550147/5550148 or 5550149", "call me on PHONE/PHONE or PHONE"),
        ("爸爸：138-0013-8000。звоните 8 (800) 555-01-47", "爸爸：PHONE。звоните PHONE"),
    ],
)
def test_what_names_a_person_is_masked(text, masked):
    assert anonymise(text) == masked


@pytest.mark.parametrize(
    "text",
    [
        "meet @ noon, w/ you/me and menu/drinks",
        "https://t.co/abc https://news.example/a pic.twitter.com/abc https://vox.com/a",
        "@USER.Then @USER@USER @USER-led",
        "in 1999-2004, 2019 2020 2021 and on 03/04/2021 10:00, 01-02-2020 09:30 or 04.05.21",
        "$1,250,000 and €12 500 000, +1 000 000 views, +12.345.678, up 50%40 and 0.0012345678",
        "id 1050118621198921728, order 2025550147, ISBN 978-3-16-148410-0, 10.1000/0123456789",
        "at +40.7127753,-74.0059728 from 192.168.100.200, call 2020-03-04 or call 25000000",
        "2021-03-04T10:00:00+01:00 Thu Mar 04 10:00:00 +0000 2021 https://a.example/0123456789",
    ],
)
def test_the_rest_stays(text):
    assert anonymise(text) == text


@examples
@given(
    handles, st.sampled_from(["", " ", "(", "RT ", "猫", "🙂", "❤️", "a."]), st.sampled_from(" :,!’")
)
def test_no_part_of_a_handle_survives(handle, before, after):
    assert "q" not in anonymise(f"{before}@{handle}{after}")


@examples
@given(st.lists(st.tuples(st.sampled_from(["@", "u/", "x.com/", "a@b.org "]), handles), max_size=3))
def test_masking_twice_changes_nothing(names):
    text = " ".join(map("".join, names))
    assert anonymise(anonymise(text)) == anonymise(text)


@examples
@given(
    st.from_regex(
        r"\+[1-9][0-9]{0,2}( [1-9]{2,3}){3}|\(?[2-9][1-9]{2}\)? [2-9]{3}-[1-9]{4}", fullmatch=True
    ),
    st.sampled_from(["", "ring ", "☎️", "电话", "\\n"]),
    st.sampled_from(["", ".", " now", "!"]),
)
def test_no_digit_of_a_phone_number_survives(number, before, after):
    assume(sum(map(str.isdigit, number)) >= 8 and number.count("(") == number.count(")"))
    assert anonymise(f"{before}{number}{after}") == f"{before}PHONE{after}"


def test_hashtags_follow_the_rules_of_x():
    assert hashtags("#पानी #1 https://a.example/#top a#b &#x27; #️⃣") == {"पानी"}
    assert hashtags("#Straße, ＃STRASSE (#covid_19) ❤️#Love") == {"strasse", "covid_19", "love"}


@examples
@given(st.text(st.characters(categories=["L"]), min_size=1, max_size=8))
def test_a_word_in_any_script_is_a_tag(word):
    assert hashtags(f"a #{word}!") == {fold(word)}
    assert without_hashtags(f"a #{word}!", {fold(word)}) == "a!"


@examples
@given(posts)
def test_a_removed_tag_is_gone(text):
    left = without_hashtags(text, {"tag"})
    assert "tag" not in hashtags(left.replace("#", " #").replace("＃", " #"))
