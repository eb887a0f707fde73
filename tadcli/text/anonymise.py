"""Masks for what names a person in a post: mentions, addresses, phone numbers and profile links."""

import re

import regex

from tadcli.text.patterns import MASKED_LINK
from tadcli.text.phones import mask_phones

USER, EMAIL = "@USER", "EMAIL"

# A space or other character that a program has written out, so that it ends like a word.
_ESCAPE = r"\\[nrt]|\\x[0-9a-f]{2}|\\u[0-9a-fA-F]{4}|\\U[0-9a-fA-F]{8}|%[0-9A-F]{2}"
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}"
_LETTER = rf"[[\p{{L}}\p{{M}}\p{{Nd}}_]--[{_UNSPACED}\ufe0f]]"
_NAME = rf"{_LETTER}+(?:[.-]{_LETTER}+|--+{_LETTER}+(?=\.{_LETTER}))*"
_MENTION = regex.compile(
    rf"[@＠](?<=(?:^|[^A-Za-z0-9_]|\b(?i:rt|mt|cc|via)|(?:{_ESCAPE})(?:RT)?)[@＠])"
    rf"(?!USER(?:@USER)*(?!{_LETTER}|[@＠]))"  # masked already
    rf"(?:[\w-]{{1,30}}(?=：|:(?<=[{_UNSPACED}]:))"  # on Weibo a colon ends a mixed name
    rf"|{_NAME}(?:[@＠]{_NAME})*"  # X, Bluesky, and Mastodon with its server
    rf"|[{_UNSPACED}][\w-]{{0,29}})",
    regex.V1,
)
_ADDRESS = regex.compile(
    rf"{_MENTION.pattern}(*SKIP)(*FAIL)"  # the end of @ann@a.example is no address
    rf"|(?<!{_LETTER})(?!(?i:rt|mt)[@＠]){_LETTER}{{1,64}}+(?:[.+%'-]{_LETTER}{{1,64}}+){{0,8}}"
    rf"[@＠](?:[{_LETTER}-]{{1,63}}\.){{1,8}}[A-Za-z]{{2,24}}(?!{_LETTER})",
    regex.V1,
)
_BARE_NAME = re.compile(
    r"(?:(?<![\w/])|(?<=\\n))/?u/[A-Za-z0-9_\\-]{3,}|(?<![\w.@＠-])[a-z0-9-]{1,63}\.bsky\.social\b|did:plc:\w+",
    re.ASCII | re.IGNORECASE,
)
_LINK = re.compile(
    r"(?:(?:https?|at)://[\w.:-]{1,253}|(?<![\w.@-])[\w-]{1,63}(?:\.[\w-]{1,63}){1,8})"
    r"/[!#-'*-;=?-Z^-~\u00c0-\u024f]*(?<![.,;:!?'*])",
    re.ASCII | re.IGNORECASE,
)
_PROFILE = re.compile(
    r"^at://|/(?:@|%40|(?:u|users?|profile|people)/)|(?:^|[./])(?:"
    r"(?:(?:[fv]x)?twitter|x|instagram|facebook|fb|weibo|github|vk|patreon|snapchat|venmo)\.com"
    r"|(?:t|m|fb|wa|paypal)\.me|twitch\.tv|weibo\.cn|linktr\.ee|linkedin\.com(?=/in/)"
    r"|youtube\.com(?=/c/|/channel/))/(?<!pic\.twitter\.com/)(?<!pic\.x\.com/)(?!hashtag/|i/).",
    re.IGNORECASE,
)
# An @ as HTML, a link or JSON writes it. "50%40" is left alone.
_ENCODED_AT = re.compile(r"&(?:amp;)*(?:#0*64|#[xX]0*40|commat);|\\u0040|%(?:25)?40(?=\w*[A-Za-z])")
# An address that is spelled out to hide it from robots: ann [at] example [dot] org.
_SPELLED_ADDRESS = re.compile(
    r"(?<![\w.+-])[\w.+-]{1,64} ?[\[({]at[\])}] ?[\w-]{1,63}"
    r"(?:(?:\.| ?[\[({](?:dot|\.)[\])}] ?| dot )[\w-]{2,63}){1,8}",
    re.IGNORECASE,
)
_CHAT_MENTION = re.compile(r"<@[!&]?\w+(?:\|[^<>]{0,80})?>")  # Slack's and Discord's
# Most posts need few of the patterns above. These find out quickly, as each starts with a literal.
_MAY_HOLD_LINK = re.compile(r"/(?<!:/)(?<!:/\/)(?<!//t\.co/)|/(?<=at:/)")
_MAY_HOLD_ADDRESS = re.compile(r"@(?<=\S@)")
_MAY_SPELL_ADDRESS = re.compile(r"[\[({](?i:at)[\])}]")


def anonymise(text: str) -> str:
    """Names written as plain words stay, and so do masks that are there already."""
    if "&" in text or "%" in text or "\\" in text:
        text = _ENCODED_AT.sub("@", text)
    if _MAY_HOLD_LINK.search(text):
        text = _LINK.sub(_mask_profile, text)
    if "u/" in text or "U/" in text or ".bsky." in text or "did:" in text:
        text = _BARE_NAME.sub(USER, text)
    if ("(" in text or "[" in text or "{" in text) and _MAY_SPELL_ADDRESS.search(text):
        text = _SPELLED_ADDRESS.sub(EMAIL, text)
    if "@" in text or "＠" in text:
        if "<@" in text:
            text = _CHAT_MENTION.sub(USER, text)
        if "＠" in text or _MAY_HOLD_ADDRESS.search(text):
            text = _ADDRESS.sub(EMAIL, text)
        text = _MENTION.sub(USER, text)
    return mask_phones(text)


def _mask_profile(link: re.Match[str]) -> str:
    return MASKED_LINK if _PROFILE.search(link[0]) else link[0]
