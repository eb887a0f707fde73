"""50 topics from the VAE, NMF and LDA: fitted on 80% of the posts, and judged on the rest."""

import time
import warnings

import numpy as np
from gensim.matutils import Sparse2Corpus
from gensim.models import LdaModel
from sklearn.decomposition import NMF
from sklearn.feature_extraction.text import TfidfTransformer

from benchmarks.harness import Bench, read
from tadcli.learning.vae_training import fit_topics
from tadcli.models.settings import Settings
from tadcli.models.topic_words import coherence, diversity, top_words
from tadcli.records.keys import post_key, uniform

TOPICS = 50


def run(bench: Bench) -> None:
    for name in ("hashtag_posts", "crisis"):
        texts = [post["text"] for post in read(bench.data / f"{name}.jsonl")]
        compare(
            name,
            *(
                [t for t in texts if (uniform(post_key(t), 0) < 0.8) == fit]
                for fit in (True, False)
            ),
        )


def compare(name: str, fitted: list[str], held_out: list[str]) -> None:
    start = time.perf_counter()
    vae = fit_topics(fitted, Settings(topics=TOPICS))
    ours = time.perf_counter() - start
    # The peers get the VAE's vocabulary ready-made, and their times leave the counting out.
    counts, judge = vae.vocabulary.count(fitted), vae.bags(held_out)

    def nmf() -> np.ndarray:
        weighted = TfidfTransformer().fit_transform(counts)
        with warnings.catch_warnings(action="ignore"):  # it need not converge
            return NMF(TOPICS, init="nndsvd", max_iter=15, random_state=0).fit(weighted).components_

    def lda() -> np.ndarray:
        corpus = list(Sparse2Corpus(counts, documents_columns=False))
        known = dict(enumerate(vae.words))
        return LdaModel(
            corpus, TOPICS, known, passes=10, eval_every=None, random_state=0
        ).get_topics()

    def show(tool: str, top: np.ndarray, seconds: float) -> None:
        npmi, distinct = coherence(judge, top), diversity(top)
        print(
            f"topics of {name:<26}{tool:<32}{seconds:>6.2f} s{seconds / ours:>8.2f}x  "
            f"NPMI {npmi:.3f} x diversity {distinct:.2f} = {npmi * distinct:.3f}"
        )

    index = vae.vocabulary.index
    show("tadcli", np.array([[index[word] for word in top] for top in vae.card.top_words]), ours)
    for tool, fit in (("scikit-learn NMF", nmf), ("gensim LDA", lda)):
        start = time.perf_counter()
        weights = fit()
        seconds = time.perf_counter() - start
        show(tool, np.argsort(-weights, axis=1)[:, :10], seconds)
        shares = weights / weights.sum(axis=1, keepdims=True)
        show(f"{tool}, our word choice", top_words(shares, vae.bags(fitted)), seconds)
