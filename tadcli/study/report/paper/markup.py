"""Tables and figures as LaTeX and Markdown. Whatever a user named stays text in both."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import replace

from tadcli.study.report.blocks import Cell, Chart, Entry, Gains, Table, sentences

_BOLD = ("strong", "good", "bad")
_MOST_LETTERS_IN_COLUMN = 68  # a wider table spans both columns of a page
_LATEX = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\textquotedbl{}",
    "`": r"\textasciigrave{}",
    "[": "{[}",  # these three would be read as arguments of the line break before them
    "]": "{]}",
    "*": "{*}",
    "−": "$-$",
    "±": r"$\pm$",
    "†": r"\dag{}",
    "▲": r"$\uparrow$",
    "▼": r"$\downarrow$",
}
_KNOWN_TO_PDFLATEX = "–—“”…•€™\u2018\u2019"  # beyond Latin-1


def _one_line(text: str) -> str:
    kept = (c if c.isprintable() or c == "\u200d" else " " for c in text)
    return " ".join("".join(kept).split())


def _spell_symbol(character: str) -> str:
    """An emoji would stop pdfLaTeX, so it goes by its name. Letters stay, in any script."""
    if character <= "ÿ" or character in _LATEX or character in _KNOWN_TO_PDFLATEX:
        return character
    if character in "\u200d\ufe0e\ufe0f":  # these only join emoji, or choose their style
        return ""
    if unicodedata.category(character)[0] in "LM":
        return character
    return f"[{unicodedata.name(character, '?').lower()}]"


def latex_text(text: str) -> str:
    spelled = "".join(map(_spell_symbol, _one_line(text)))
    escaped = spelled.translate(str.maketrans(_LATEX))
    return re.sub(r"([-,'])(?=\1)", r"\1{}", escaped)  # two of a kind would become one sign


def markdown_text(text: str) -> str:
    if re.fullmatch(r"\[[+−][\d.]+, [+−][\d.]+\]", text):
        return text  # an interval; with its brackets escaped, a notebook would set it as a formula
    escaped = re.sub(r"[\\`*_\[\]<>|&~$^#@]", r"\\\g<0>", _one_line(text))
    return re.sub(r":(?=//)|(?<=www)\.", r"\\\g<0>", escaped)  # or an address becomes a link


def _caption(block: Table | Chart | Gains) -> str:
    title = block.title if block.title.endswith((".", "?")) else f"{block.title}."
    return sentences(title, block.note)


def _cell(entry: Entry) -> Cell:
    """Small drawings are left out, and small print is set apart from its value."""
    if not isinstance(entry, Cell):
        return Cell(entry) if isinstance(entry, str) else Cell()
    if entry.aside and not entry.aside.startswith(("[", "±")):
        return replace(entry, aside=f"({entry.aside})")
    return entry


def _grid(table: Table) -> tuple[list[bool], list[list[Cell]]]:
    """Whether each column is aligned right, and the rows, the header first."""
    body = [list(map(_cell, row)) for row in table.body]
    columns = replace(table, body=body).columns
    header = [Cell(heading) for _, heading, _ in columns]
    rows = [[row[place] for place, _, _ in columns] for row in body]
    return [right for _, _, right in columns], [header, *rows]


def _marked(cell: Cell, escape: Callable[[str], str], bold: str, small: str) -> str:
    """`bold` and `small` are templates, with %s for the text."""
    text = escape(cell.text)
    if text and cell.tone in _BOLD:
        text = bold % text
    if cell.aside:
        text += " " + small % escape(cell.aside)
    return text


def markdown_table(table: Table) -> str:
    rights, rows = _grid(table)
    lines = [[_marked(cell, markdown_text, "**%s**", "%s") for cell in row] for row in rows]
    lines.insert(1, ["---:" if right else ":---" for right in rights])
    grid = "".join(f"| {' | '.join(line)} |\n" for line in lines)
    return f"{grid}\nTable: {markdown_text(_caption(table))}\n"


def markdown_figure(chart: Chart | Gains, name: str) -> str:
    return f"![{markdown_text(_caption(chart))}]({name}.pdf)\n"


def _alignment(rights: list[bool], widths: list[int]) -> str:
    """Columns of long text wrap, and share most of the line."""
    wrapped = [width > _MOST_LETTERS_IN_COLUMN for width in widths]
    kinds = []
    for right, wraps in zip(rights, wrapped, strict=True):
        if wraps:
            kinds.append(rf"p{{{0.75 / sum(wrapped):.2f}\linewidth}}")
        else:
            kinds.append("r" if right else "l")
    return "".join(kinds)


def latex_table(table: Table, name: str) -> str:
    rights, rows = _grid(table)
    header, *body = (
        " & ".join(_marked(cell, latex_text, r"\textbf{%s}", r"{\scriptsize %s}") for cell in row)
        + r" \\"
        for row in rows
    )
    columns = zip(*rows, strict=True)
    widths = [max(len(cell.text) + len(cell.aside) for cell in column) for column in columns]
    fits = sum(width + 2 for width in widths) <= _MOST_LETTERS_IN_COLUMN
    environment = "table" if fits else "table*"
    alignment = _alignment(rights, widths)
    content = [
        r"\small",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{% shrinks if too wide",
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        header,
        r"\midrule",
        *body,
        r"\bottomrule",
        r"\end{tabular}}",
    ]
    return _float(environment, content, _caption(table), name)


def latex_figure(chart: Chart | Gains, name: str) -> str:
    content = [rf"\includegraphics[width=\linewidth]{{{name}.pdf}}"]
    return _float("figure", content, _caption(chart), name)


def _float(environment: str, content: list[str], caption: str, name: str) -> str:
    lines = [
        rf"\begin{{{environment}}}[tp]",
        r"\centering",
        *content,
        rf"\caption{{{latex_text(caption)}}}",
        rf"\label{{{name}}}",
        rf"\end{{{environment}}}",
    ]
    return "\n".join(lines) + "\n"


def latex_document(names: list[str]) -> str:
    """One that holds the tables and figures of these files, to see them all."""
    lines = [
        r"\documentclass[twocolumn]{article}",
        r"\usepackage[T1]{fontenc}",
        r"\usepackage{times}",
        r"\usepackage[margin=0.85in]{geometry}",
        r"\usepackage{booktabs,graphicx}",
        r"\extrafloats{200}",
        r"\begin{document}",
        r"\null",
        *(rf"\input{{{name}}}" for name in names),
        r"\end{document}",
    ]
    return "\n".join(lines) + "\n"
