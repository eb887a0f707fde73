"""Each period's predictions, and the labels that they may be scored on."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from tadcli.analysis.fresh_labels import FreshLabels, Labelled, find_bias
from tadcli.analysis.periods import FEWEST_POSTS, Period
from tadcli.analysis.posts import Posts, same_posts, without_repeats
from tadcli.analysis.prediction_reader import PredictionReader
from tadcli.analysis.sample import Population, Sample
from tadcli.errors import TadError
from tadcli.progress import log
from tadcli.records.codes import NO_CLASS, NO_LABEL, Classes
from tadcli.records.record import Record, is_multi_label, label_of
from tadcli.records.sheet_classes import check_classes, check_filled
from tadcli.text.listing import list_some, quote_some

_ABSENT_BY_CHANCE = 5  # a sample may lack a class of which it would hold fewer posts on average


@dataclass(frozen=True)
class Group:
    """The predictions of one or more models for the same posts of a period, in the same order."""

    period: Period
    posts: dict[str, Posts]
    labelled: Labelled
    distinct: int  # of the labelled posts
    design_effect: float
    class_shares: np.ndarray  # (classes,), over all periods
    classes: Classes
    multi_label: bool

    def sample(self, *models: str) -> Sample:
        """The labelled posts, with these models' predictions."""
        places, labels, weights = self.labelled.places, self.labelled.labels, self.labelled.weights
        predictions = np.array([self.posts[model].prediction[places] for model in models])
        possible = self.class_shares * self.distinct < _ABSENT_BY_CHANCE
        possible &= self.class_shares > 0
        sample = Sample.of_posts(
            self.classes, labels, predictions, weights, multi_label=self.multi_label
        ).allowing(possible)
        if weights is None:
            return sample.with_copies(self.design_effect)
        unsuggested = ~self.posts[models[0]].suggested
        if unsuggested.sum() < len(places):  # the sheet came without the posts it was drawn from
            return sample
        populations = []
        for model, own in zip(models, predictions, strict=True):
            posts = self.posts[model]
            accuracy = np.average(own == labels, weights=weights)
            confidence = np.nan_to_num(posts.confidence.astype(float), nan=accuracy)
            everyone = posts.prediction[unsuggested]
            population = Population(
                posts=len(everyone),
                predicted=self.classes.count(everyone),
                confident=self.classes.count(everyone, confidence[unsuggested]),
                confidence=float(confidence[unsuggested].mean()),
                sample_confidence=confidence[places],
            )
            populations.append(population)
        return sample.corrected_by(populations)


class Predictions:
    """It can be iterated once. `labels` are the rows of sheets, as `read_labels` gives them."""

    def __init__(
        self,
        records: Iterable[Record],
        every: str | None = None,
        day_first: bool | None = None,
        labels: Iterable[Record] | None = None,
        new_classes: Collection[str] = (),
    ) -> None:
        sheet_rows = []
        if labels is not None:
            sheet_rows = list(labels)
            check_filled(sheet_rows)
        read = PredictionReader(records, every, day_first, sheet_rows)
        self._read = read
        self._sheets_given = labels is not None
        in_sheets = is_multi_label(filter(None, map(label_of, read.sheet_rows)))
        self.multi_label = read.predicts_lists or read.classes.several or in_sheets
        sheet_rows = read.sheet_rows
        if not self.multi_label:
            sheet_rows = [row | {"label": label_of(row) or None} for row in sheet_rows]
            for _, posts in self._all_parts():
                posts.label[posts.label == NO_CLASS] = NO_LABEL
        self._fresh = FreshLabels(sheet_rows, read.sheet_posts, read.classes, read.copies)
        if self._sheets_given and not self._fresh:
            raise TadError("No sheet given to `labels=` can measure a model.")
        self.classes = read.classes.names
        self.models = list(read.parts)
        self.folders = read.folders
        self.targets = read.targets
        self.labels_refused = len(self._fresh) == 0 and any(
            label_of(row) is not None for row in sheet_rows
        )
        labelled, predicted = self._count_classes()
        self.occurs = labelled + predicted + read.classes.count(self._fresh.labels()) > 0
        self._class_shares = (labelled + predicted) / self._count_answers()
        check_classes(sheet_rows, self._known_classes(predicted), new_classes)
        self._warn_of_strange_labels(labelled, predicted)
        self._periods, self._period_of_place = read.periods.resolve(
            self._unit(bool(labelled.any()))
        )
        self._left_out: Counter[str] = Counter()
        self._apart: list[str] = []

    def __iter__(self) -> Iterator[Group]:
        for number, period in enumerate(self._periods):
            places = np.flatnonzero(self._period_of_place == number).tolist()
            models = {}
            for model, by_place in self._read.parts.items():
                parts = [part for place in places for part in by_place.pop(place, [])]
                if parts:
                    models[model] = self._join(parts)
            for posts in self._pair(period, models):
                yield self._group(period, posts)
        self._report()

    def _join(self, parts: list[Posts]) -> Posts:
        posts = without_repeats(Posts.join(parts))
        self._left_out["repeats"] += sum(map(len, parts)) - len(posts)
        return posts

    def _pair(self, period: Period, models: dict[str, Posts]) -> list[dict[str, Posts]]:
        """All models together on the posts that they share, or else each on its own."""
        apart = [{model: posts} for model, posts in models.items()]
        if len(models) < 2:
            return apart
        by_text = self._read.without_text.isdisjoint(models)
        shared = same_posts(models, self._read.copies, by_text=by_text)
        if shared is None:
            self._apart.append(period.name)
            return apart
        first = next(iter(shared.values()))
        # Sharing a few posts must not cost a model its score, as when another has learned a sheet.
        most = max(self._count_labels(posts) for posts in models.values())
        if self._count_labels(first) < min(most / 2, FEWEST_POSTS):
            self._apart.append(period.name)
            return apart
        self._left_out["unshared"] += sum(len(posts) - len(first) for posts in models.values())
        return [shared]

    def _count_labels(self, posts: Posts) -> int:
        return max(len(self._fresh.find(posts)), int(np.sum(posts.label != NO_LABEL)))

    def _group(self, period: Period, models: dict[str, Posts]) -> Group:
        first = next(iter(models.values()))
        places = np.flatnonzero(first.label != NO_LABEL)
        labelled = Labelled(places, first.label[places])
        fresh = self._fresh.find(first, period)
        if len(fresh) and len(fresh) >= min(len(labelled), FEWEST_POSTS):
            labelled = fresh
        for posts in models.values():
            if bias := find_bias(posts, labelled, self._read.classes):
                log.warning(
                    f"The {len(labelled):,} labelled posts of {period.name} are no fair sample of "
                    f"it, and are not scored: {bias}. Give `labels=` the sheet that `suggest` "
                    "drew from this period, with its weights, filled in from the top."
                )
                self.labels_refused = True
                labelled = Labelled(places[:0], places[:0])
        distinct, design_effect = len(labelled), 1.0
        if len(labelled) and labelled.weights is None:
            distinct, design_effect = self._read.copies.measure(first.hash[labelled.places])
        return Group(
            period,
            models,
            labelled,
            distinct,
            design_effect,
            self._class_shares,
            self._read.classes,
            self.multi_label,
        )

    def _all_parts(self) -> Iterator[tuple[int, Posts]]:
        for by_place in self._read.parts.values():
            for place, parts in by_place.items():
                for posts in parts:
                    yield place, posts

    def _count_classes(self) -> tuple[np.ndarray, np.ndarray]:
        """How often each class is a label, and a prediction."""
        parts = [posts for _, posts in self._all_parts()]
        labelled = self._read.classes.count(np.concatenate([posts.label for posts in parts]))
        predicted = self._read.classes.count(np.concatenate([posts.prediction for posts in parts]))
        return labelled, predicted

    def _count_answers(self) -> int:
        """The labels and the predictions together."""
        return sum(len(p) + int(np.sum(p.label != NO_LABEL)) for _, p in self._all_parts())

    def _classes_in(self, codes: np.ndarray) -> set[int]:
        return set(self._read.classes.indicators(codes).classes.tolist())

    def _unit(self, other_labels: bool) -> str | None:
        """The calendar unit that suits the sheets, if there are any."""
        if not self._fresh:
            return None
        found: dict[int, int] = {}
        for by_place in self._read.parts.values():
            for place, parts in by_place.items():
                found[place] = max(found.get(place, 0), len(self._fresh.find(Posts.join(parts))))
        self._check_sheets()
        return self._fresh.choose_unit(self._read.periods.by_day(found), other_labels=other_labels)

    def _check_sheets(self) -> None:
        learned = 0
        for model, hashes in self._read.learned.items():
            if rows := self._fresh.count_among(np.concatenate(hashes)):
                learned = max(learned, rows)
                log.warning(
                    f"Model {self.folders.get(model, model)} has learned the labels of {rows:,} "
                    "rows of the sheets, so they do not measure it."
                )
        unmatched = self._fresh.unmatched()
        if self._sheets_given and unmatched == len(self._fresh):
            if learned:
                raise TadError(
                    "A sheet measures only a model that has not learned it. Give the predictions "
                    "of the model from before `adapt`, or label a new sheet."
                )
            raise TadError(
                "No row of the sheets matches a post. Give the predictions for the posts that "
                '`suggest` chose from, with their "text".'
            )
        if unmatched > learned:
            log.info(f"{unmatched - learned:,} labelled rows of the sheets match no post.")

    def _known_classes(self, predicted: np.ndarray) -> list[str]:
        """Those that some model answers, or was trained on."""
        numbers = self._trained_classes().union(np.flatnonzero(predicted).tolist())
        return [self.classes[number] for number in numbers]

    def _trained_classes(self) -> set[int]:
        return self._classes_in(np.array(list(self._read.trained_labels), int))

    def _warn_of_strange_labels(self, labelled: np.ndarray, predicted: np.ndarray) -> None:
        of_sheets = self._classes_in(self._fresh.labels())
        labels = set(np.flatnonzero(labelled).tolist()) | of_sheets
        predictions = set(np.flatnonzero(predicted).tolist())
        trained = self._trained_classes()
        strange = sorted(labels - predictions - trained)
        if not strange:
            return
        names = _quote(self.classes, strange)
        if trained:
            log.warning(f"Training never saw {names}. Posts with such a label count as wrong.")
        elif not labels & predictions:
            log.warning(f"No prediction is one of the labels ({names}). Are they spelled alike?")
        elif in_sheets := sorted(of_sheets.intersection(strange)):
            log.warning(
                f"The sheets have labels that no post is predicted as, which count as wrong: "
                f"{_quote(self.classes, in_sheets)}. They may be rare or new classes. Mend any "
                "that are misspelled."
            )

    def _report(self) -> None:
        if repeats := self._left_out["repeats"]:
            log.info(f"Left out {repeats:,} records that repeat another's id, text and prediction.")
        if unshared := self._left_out["unshared"]:
            log.info(f"Left out {unshared:,} predictions, to score every model on the same posts.")
        if self._apart:
            log.warning(
                f"The models share too few posts ({list_some(self._apart)}), so each is scored on "
                'its own there and they are not compared. Posts match by "text", or else by "id".'
            )


def _quote(classes: Sequence[str], numbers: Sequence[int]) -> str:
    return quote_some(classes[number] for number in numbers)
