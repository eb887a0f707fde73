"""The probe: a teacher that is ridge regression on a frozen encoder's vectors and on TF-IDF.

Its mistakes are not those of a fine-tuned encoder, and it takes in a few fresh labels at once.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import msgspec
import numpy as np
from scipy import sparse

from tadcli.errors import TadError
from tadcli.learning.corpus import NewerPost, texts_of
from tadcli.learning.examples import Examples
from tadcli.learning.members import new_member
from tadcli.learning.run import Run
from tadcli.learning.teachers import Teacher, in_batches
from tadcli.models.calibration import fit_calibration
from tadcli.models.member import Member
from tadcli.models.model import Model
from tadcli.models.runtime import open_runtime
from tadcli.models.runtime.linear import tf_idf_matrix
from tadcli.models.settings import DEFAULT_ENCODER, Settings
from tadcli.progress import log

if TYPE_CHECKING:
    from sklearn.linear_model import Ridge

TEACHER_ENCODER = "intfloat/e5-small-v2"
DEPTH = 2 / 3  # of the encoder's layers. The top ones add nothing but time
DENSE_SHARE = 0.7  # of the kernel; the rest is TF-IDF's
LANDMARKS = 1000
MIN_POSTS, MAX_POSTS = 30, 100_000
SCORE_SCALE = 8  # brings ridge regression's scores near the size of logits
DEVIATION_SCALE = 2  # the same for a multi-label task

Encode = Callable[[list[str]], np.ndarray]


def probe_teacher(run: Run, supervised: Model) -> Teacher | None:
    """None if the gold labels are too few, or miss a class, as they may without the history."""
    gold = run.gold.sample(MAX_POSTS)
    if run.lacks_history or len(gold) < MIN_POSTS or not run.gold.targets.any(axis=0).all():
        return None
    features = _fit_features(gold.texts, run, supervised)
    x = features(gold.texts)
    ridge = _fit_ridge(x, gold)
    if run.val:
        val = run.val.sample(MAX_POSTS)
        scores, targets = ridge.predict(features(val.texts)), val.targets
    else:  # the probe is new, so any posts can be held out from it
        held = np.arange(len(gold)) % 5 == 0
        partial = _fit_ridge(x[~held], gold.take(np.flatnonzero(~held)))
        scores, targets = partial.predict(x[held]), gold.targets[held]
    calibration, _ = fit_calibration(run.task, _as_logits(scores, run), targets)

    def teach(posts: Sequence[NewerPost]) -> np.ndarray:
        scores = ridge.predict(features(texts_of(posts))).astype(np.float64)
        return run.task.probabilities(calibration.apply(_as_logits(scores, run)))

    return teach


def _as_logits(scores: np.ndarray, run: Run) -> np.ndarray:
    """In a multi-label task they are standardised, or a rare class's scores would barely move."""
    if not run.task.multi_label:
        return SCORE_SCALE * scores
    shares = run.gold.shares(run.task)
    deviations = (scores - shares) / np.sqrt(shares * (1 - shares))
    return run.task.logits(shares) + DEVIATION_SCALE * deviations


def _fit_ridge(x: sparse.csr_array, examples: Examples) -> Ridge:
    from sklearn.linear_model import Ridge  # a linear model has no probe, and need not wait for it

    return Ridge(solver="sparse_cg", tol=1e-3).fit(x, examples.targets, examples.weights)


def _fit_features(
    texts: list[str], run: Run, supervised: Model
) -> Callable[[list[str]], sparse.csr_array]:
    from sklearn.kernel_approximation import Nystroem
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import Normalizer, StandardScaler

    encode = _open_encoder(run, supervised)
    kernel = make_pipeline(
        StandardScaler(),
        Normalizer(),
        Nystroem(
            gamma=0.5, n_components=min(LANDMARKS, len(texts)), random_state=run.settings.seed
        ),
    )
    kernel.fit(encode(texts))
    words = new_member(Settings("linear"), texts, run.task)

    def features(texts: list[str]) -> sparse.csr_array:
        dense = sparse.csr_array(kernel.transform(encode(texts)))
        tf_idf = tf_idf_matrix(words.tokenizer(texts), words.weights["encoder.idf"])
        parts = [DENSE_SHARE**0.5 * dense, (1 - DENSE_SHARE) ** 0.5 * tf_idf]
        return sparse.hstack(parts, "csr", np.float32)

    return features


def _open_encoder(run: Run, supervised: Model) -> Encode:
    """Each text is read once. The teacher's vectors never change, so runs may share them."""
    teacher = _load_teacher_encoder(run) if supervised.encoder == DEFAULT_ENCODER else None
    known = run.teacher_vectors if teacher else {}
    member = _lower_layers(teacher or supervised.members[0])
    runtime = open_runtime(member, run.settings.device)
    read = runtime.int8 or runtime.exact

    def encode(texts: list[str]) -> np.ndarray:
        if new := [text for text in texts if text not in known]:
            vectors = in_batches("Reading", lambda batch: read(member.tokenizer(batch)), new)
            known.update(zip(new, vectors, strict=True))
        return np.array([known[text] for text in texts])

    return encode


def _load_teacher_encoder(run: Run) -> Member | None:
    try:
        return new_member(
            Settings(TEACHER_ENCODER, max_tokens=run.settings.max_tokens), [], run.task
        )
    except TadError:
        log.warning(
            f"Cannot get {TEACHER_ENCODER}, so the probe reads the posts with the model's own "
            "encoder, which teaches it less. Check the network."
        )
        return None


def _lower_layers(member: Member) -> Member:
    if member.card.architecture != "bert":
        return member
    config = member.card.config
    depth = max(1, round(DEPTH * config["depth"]))
    upper = tuple(f"encoder.layers.{number}." for number in range(depth, config["depth"]))
    weights = {name: w for name, w in member.weights.items() if not name.startswith(upper)}
    card = msgspec.structs.replace(member.card, config=config | {"depth": depth})
    return replace(member, card=card, weights=weights)
