"""Users' text as the labels of a chart."""

import unicodedata
from collections.abc import Callable
from functools import cache

from matplotlib import font_manager

from tadcli.progress import log
from tadcli.study.report.blocks import shortened

_CJK_FONTS = ("Noto Sans CJK SC", "Noto Sans CJK JP", "PingFang SC", "Microsoft YaHei")
Label = Callable[[str], str]


@cache
def font_names() -> list[str]:
    installed = set(font_manager.get_font_names())
    return ["DejaVu Sans", *[name for name in _CJK_FONTS if name in installed][:1], "sans-serif"]


def printable(text: str) -> str:
    kept = (c if c.isprintable() or c == "\u200d" else " " for c in shortened(text, 32))
    return "".join(kept)


@cache
def drawable(text: str) -> str:
    """A PNG or PDF has only matplotlib's fonts, so an emoji that they lack is spelled by name."""
    text = printable(text)
    fonts = [font_manager.get_font(font_manager.findfont(name)) for name in font_names()[:-1]]
    missing = {c for c in text if not any(font.get_char_index(ord(c)) for font in fonts)}
    if any(map(str.isalpha, missing)):
        log.warning(
            f'No font for PNG or PDF charts draws "{text}". Save as SVG, or install Noto Sans CJK.'
        )
    names = {ord(c): f"[{unicodedata.name(c, '?').lower()}]" for c in missing if not c.isalpha()}
    return text.translate(names)
