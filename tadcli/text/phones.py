"""Phone numbers, known by their shape. Years, dates, prices, counts and ids are left alone."""

import regex

PHONE = "PHONE"

# Every number has seven digits close together. Few posts have, and finding that out is quick.
_AS_ZEROS = bytes.maketrans(b"123456789", b"000000000")
_PUNCTUATION = " .-/()\u00a0\u2011\u2013".encode()

_GAP = r"[ .\u00a0\u2011\u2013-]"
_DIGIT = rf"(?:\)?{_GAP}?\(?\d)"  # with what may stand before it
# Not in a word, a link, a price or a longer number. A line break may be written out as \n.
_START = r"(?<![A-Za-z0-9_/=$£€#](?<!\\[nrt])|\d[ .,:-])"
_END = r"(?![0-9_%]|(?!HTTPURL|http)[A-Za-z]|[.:-]\d|,\d{1,3}\b|/\d{1,4}/)"
_CUE = (
    r"(?i:\b(?:call|calls|dial|tel|phone|telephone|cell|mobile|mob|whatsapp|sms|fax|hotline"
    r"|helpline|contact|ph|tél|telefon|telefono|teléfono|тел|телефон)|电话|電話|電话|手机|联系)"
    r"(?i:\W{1,3}(?:me|us|on|at|no|numbers?|now)\b){0,3}[\s.,:：。=#-]{0,3}"
)
_SHAPES = {
    "international": rf"(?:(?<![\d+])\+|%2B)[1-9]{_DIGIT}{{7,14}}",
    "north_american": rf"{_START}(?:1{_GAP}?)?(?:\([2-9]\d\d\){_GAP}?|[2-9]\d\d(?:{_GAP}|/))"
    rf"\d{{3}}{_GAP}\d{{4}}",
    "russian": rf"{_START}8{_GAP}?\(?[3489]\d\d\)?{_GAP}?\d{{3}}{_GAP}\d\d{_GAP}\d\d",
    "chinese": rf"(?<=\p{{Han}}[：:]?)1[3-9]\d{_GAP}?\d{{4}}{_GAP}?\d{{4}}",
    # Elsewhere an area code starts with 0. Without gaps, it takes ten digits to tell it from an id.
    "national": rf"{_START}\(?0\d{{1,4}}(?:\) ?|[ /-]|- )\d(?:[ -]?\d){{5,8}}",
    "national_unbroken": rf"{_START}0\d{{9,10}}",
    "national_dotted": rf"{_START}(?:0\d(?:\.\d\d){{4}}|0\d{{2,3}}\.\d{{6,7}})",
    "announced": rf"(?<={_CUE})\(?\d{_DIGIT}{{6,12}}",
}
_NUMBER = regex.compile(rf"(?=[\d(+%])(?:{'|'.join(_SHAPES.values())}){_END}")
_NEXT_IN_LIST = regex.compile(rf"(?<={PHONE} ?(?:[,;/|、，-]|or|and) ?)\(?\d{_DIGIT}{{6,12}}{_END}")
_DATE = regex.compile(
    r"\d\d?([./ -])\d\d?\1(?:19|20)\d\d\b|\d\d?[./-]\d\d?[./-]\d\d(?: |$)"
    r"|(?:19|20)\d\d[./ -](?:\d\d?[./-]|(?:19|20)\d\d$)"
)
_AMOUNT = regex.compile(
    r"\+?(?:[1-9]\d*\.\d+|0\.\d+|\d{1,3}(?:\.\d{3})+|[\d\s]+\s000|[1-9]\d*0{6})"
)


def mask_phones(text: str) -> str:
    digits = text.encode(errors="replace").translate(_AS_ZEROS, _PUNCTUATION)
    if b"0000000" not in digits:
        return text
    masked = _NUMBER.sub(_mask, text)
    for _ in range(10):  # each pass reaches one number further along a list
        text, masked = masked, _NEXT_IN_LIST.sub(_mask, masked)
        if masked == text:
            break
    return masked


def _mask(number: regex.Match[str]) -> str:
    return number[0] if _DATE.match(number[0]) or _AMOUNT.fullmatch(number[0]) else PHONE
