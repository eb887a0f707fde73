import pytest
from hypothesis import given, settings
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
