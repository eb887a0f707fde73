"""A study for a paper: one table of the last period, its gains, and the report's own blocks."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from tadcli.analysis.results import Analysis, Study, as_rows
from tadcli.study.report import experiment
from tadcli.study.report.blocks import (
    Cell,
    Entry,
    Gains,
    Lines,
    Table,
    change,
    counted,
    described,
    in_order,
    sentences,
)
from tadcli.study.report.paper.common import explain_scores, gain_series, scores_in
from tadcli.study.report.rows import Results

_NAMES = {
    "lstm": "LSTM",
    "train": "Supervised (train)",
    "vae": "Topic features (VAE)",
    "pl": "Pseudo-labels (PL)",
    "spv": "PL + frozen VAE (S-PV)",
    "jpv": "PL + joint VAE (J-PV)",
    "auto": "Self-training (auto)",
    "control": "Control",
    "ceiling": "Upper bound",
    "upper bound": "Upper bound",
}
_MEANINGS = {
    "lstm": "The LSTM is a supervised baseline over word vectors.",
    "train": "The supervised model learns only from the labelled history.",
    "vae": "VAE adds the topics of a variational autoencoder that has also read the newer posts.",
    "pl": "PL goes on training with the supervised model's labels for the newer posts.",
    "spv": "S-PV is PL with the topics of a frozen VAE.",
    "jpv": "J-PV is PL with a VAE that learns together with the classifier.",
    "auto": "Auto is tadcli's own recipe for self-training on the newer posts.",
    "control": "The control follows that recipe without newer posts.",
    "ceiling": "The upper bound also learns the gold labels of the newer posts.",
}
_INTERVALS = (
    "The intervals are paired over posts, allow for the spread over seeds, and are widened "
    "(Bonferroni) for the number of adaptation methods."
)
_CONDITIONS = {
    "amount": "Each method learns from a random share of the newer unlabelled posts.",
    "correctness": "PL learns no pseudo-labels, the wrong ones, all, or the right ones.",
    "freshness": "Each method learns from the unlabelled posts of one period.",
}


def blocks(results: Results) -> Iterator[tuple[str, Table | Lines | Gains]]:
    """Each with the name of its file."""
    dynamic = [row for row in results[Study] if row.setup != "static"]
    if dynamic:
        period = in_order(row.slice for row in dynamic)[-1]
        last = [row for row in dynamic if row.slice == period]
        static = [row for row in results[Study] if row.setup == "static"]
        yield "study", _summary(last, static)
        yield from _gains(last)
        for block in _of_report(dynamic):
            if isinstance(block, Lines):
                seeds = counted(last[0].seeds or 1, "seed")
                title = f"Each method's mean {block.y} by period, from {seeds}"
                yield "study-by-period", replace(block, title=title)
            elif any(block.title.startswith(heading) for heading, _, _ in scores_in(last)):
                score = block.title.partition(":")[0]
                title = f"{score} by period, for models that learned from the labels of the first"
                yield f"study-{score}", replace(block, title=title)
            else:
                yield "study-sources-of-gain", block
    for name in dict.fromkeys(row.analysis for row in results[Analysis]):
        yield from _analysis(name, [row for row in results[Analysis] if row.analysis == name])


def _name(method: str) -> str:
    return _NAMES.get(method, method)


def _where(row: Study | Analysis) -> str:
    return described(row.slice, row.start, row.end, counted(row.n, "post") if row.n else "")


def _summary(rows: list[Study], static: list[Study]) -> Table:
    rows = sorted(rows, key=lambda row: row.ceiling)
    candidates = [row for row in rows if not row.ceiling and row.method != "control"]
    header = ["Method"]
    body: list[list[Entry]] = [[_name(row.method)] for row in rows]
    body += [["Supervised, random split"] for _ in static]
    for heading, field, gain in scores_in(rows):
        header += [f">{heading}", ">Gain"]
        best = max((getattr(row, field) or 0 for row in candidates), default=None)
        for line, row in zip(body, [*rows, *static], strict=True):
            value, deviation = getattr(row, field), getattr(row, f"{field}_sd")
            is_best = row in candidates and value == best
            line.append(
                experiment.mean_and_deviation(value, deviation, "strong" if is_best else "")
            )
            line.append(replace(change(row.interval(gain)), tone=""))

    seeds = rows[0].seeds or 1
    notes = ["Scores are in percent, from one seed."]
    if seeds > 1:
        notes = [f"Scores are in percent, as the mean ± standard deviation over {seeds} seeds."]
    notes += ["The best that a method reaches is in bold.", explain_scores(rows)]
    if any(row.gain is not None for row in rows):
        notes += ["Gains are in points over the supervised model, with 95% intervals.", _INTERVALS]
    notes += [_MEANINGS.get(row.method, "") for row in rows]
    if static:
        notes.append("The random split ignores time, and is scored on other posts.")
    title = f"Scores on the last period, {_where(rows[0])}, which no method learned from"
    return Table(title, header, body, sentences(*notes))


def _gains(rows: list[Study]) -> Iterator[tuple[str, Gains]]:
    # The LSTM is no way to adapt, and its loss would set the scale.
    series = gain_series({_name(row.method): row for row in rows if row.method != "lstm"})
    if series:
        title = f"Each method's gain over the supervised model on {_where(rows[0])}"
        note = f"Bars are 95% intervals, from {counted(rows[0].seeds or 1, 'seed')}. {_INTERVALS}"
        yield "study-gains", Gains("gains", title, series, "gain in points", note)


def _analysis(name: str, rows: list[Analysis]) -> Iterator[tuple[str, Table | Lines]]:
    found = list(_of_report(rows))
    chart = next(block for block in found if isinstance(block, Lines))
    title = f"{chart.title.removesuffix(rows[0].slice)}{_where(rows[0])}"
    seeds = f"Scores are the mean over {counted(rows[0].seeds or 1, 'seed')}."
    for block in found:
        notes = [_CONDITIONS.get(name, ""), seeds, block.note]
        if block is chart and any(row.accuracy_sd for row in rows):
            notes.append("Bars are one standard deviation either way.")
        if block is chart and any(row.ceiling for row in rows):
            notes.append("Hollow points use later gold labels, which no real method has.")
        yield f"study-{name}", replace(block, title=title, note=sentences(*notes))


def _of_report(rows: Iterable[Study | Analysis]) -> Iterator[Table | Lines]:
    """The report's blocks for these rows, with the methods spelled out."""
    for section in experiment.sections(Results(as_rows(rows))):
        for block in section.blocks:
            if isinstance(block, Lines):
                series = [replace(line, name=_name(line.name)) for line in block.series]
                yield replace(block, series=series)
            elif isinstance(block, Table):
                yield replace(block, body=list(map(_spell_out, block.body)))


def _spell_out(row: Iterable[Entry]) -> list[Entry]:
    """Bold is kept for the best score, so a clear gain loses its tone."""
    cells: list[Entry] = []
    for cell in row:
        if isinstance(cell, Cell) and not cells:
            cell = Cell(_name(cell.text))
        elif isinstance(cell, Cell) and cell.tone != "strong":
            cell = replace(cell, tone="")
        cells.append(cell)
    return cells
