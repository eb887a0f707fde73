"""What `adapt` says before and after its work."""

from tadcli.learning.language import warn_if_unreadable
from tadcli.learning.run import Run
from tadcli.models.model import Model
from tadcli.progress import log
from tadcli.records.keys import post_keys

NAMES_SHOWN = 10


def reset_operating_point(model: Model) -> Model:
    """Its offset suits only the weights that it was set for, and would bias the pseudo-labels."""
    point = model.card.operating_point
    if point is None:
        return model
    log.warning(
        f"The adapted model will not have the operating point {point.aim.describe()}. Set it again "
        "with `tadcli threshold`, on labels that the new model has not learned."
    )
    return model.with_card(operating_point=None)


def announce_run(run: Run) -> None:
    corpus = run.corpus
    sheets = "1 sheet" if len(run.sheets) == 1 else f"{len(run.sheets)} sheets"
    fresh = f", {len(corpus.fresh):,} fresh labels from {sheets}" if run.sheets else ""
    log.info(
        f"Learning from {len(corpus.train):,} labelled posts of history{fresh} and "
        f"{len(corpus.newer):,} newer unlabelled posts."
    )
    if run.parent:
        _announce_parent(run, run.parent)


def _announce_parent(run: Run, parent: Model) -> None:
    if parent.supervised_files:
        log.info(
            f"{parent.card.name} was self-trained. This run starts from the supervised model "
            "inside it, so that mistakes do not pile up."
        )
    if not run.corpus.val:
        log.warning(
            "There is no labelled post that the model cannot have trained on, so nothing validates "
            "it. It keeps its calibration. Measure the result on fresh labels."
        )
    if added := run.task.labels[len(parent.labels) :]:
        log.info(f"Classes that the model did not have: {', '.join(added[:NAMES_SHOWN])}.")
    given = {f"{key:016x}" for key in post_keys(run.gold.texts).tolist()}
    learned = (sheet for origin in parent.card.lineage for sheet in origin.sheets)
    if missing := dict.fromkeys(sheet.name for sheet in learned if sheet.key not in given):
        log.warning(
            f"The model learned from sheets that are missing now: {', '.join(missing)}. "
            "Give `labels=` every sheet, or their labels will count for less."
        )
    warn_if_unreadable(parent.members[0], run.corpus.texts)


def announce_result(run: Run, model: Model) -> None:
    if run.parent:
        for part in sorted(_parts(run.parent) - _parts(model)):
            log.info(f"{run.parent.card.name} has {part}, which this method does not keep.")


def _parts(model: Model) -> set[str]:
    parts = {f"a {member.card.architecture} member" for member in model.members[1:]}
    if model.members[0].topics:
        parts.add("a VAE")
    return parts
