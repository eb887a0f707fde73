"""From posts to the weighted sum of the members' logits."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from tadcli.models.member import Member, apply_head
from tadcli.models.runtime import open_runtime
from tadcli.models.store import within
from tadcli.progress import log


class Ensemble:
    def __init__(self, members: Sequence[Member], device: str) -> None:
        self._runners = [_Runner(member, device) for member in members]
        self.has_int8 = any(runner.runtime.int8 for runner in self._runners)

    def logits(self, texts: Sequence[str], *, exact: bool) -> np.ndarray:
        """(posts, classes). Unless `exact`, a member that can run in int8 does."""
        return np.sum([runner.weighted_logits(texts, exact) for runner in self._runners], axis=0)


class _Runner:
    def __init__(self, member: Member, device: str) -> None:
        self.member = member
        self.runtime = open_runtime(member, device)
        self._head = within("head", member.weights)

    def weighted_logits(self, texts: Sequence[str], exact: bool) -> np.ndarray:
        tokens = self.member.tokenizer(texts)
        config = self.member.card.tokenizer
        if config.tokenizer != "ngrams" and config.max_tokens in tokens.lengths:
            _tell_of_cut(config.max_tokens)
        encode = self.runtime.exact if exact else self.runtime.int8 or self.runtime.exact
        b = encode(tokens).astype(np.float64)  # so that the batch leaves no trace in the head
        topics = self.member.topics
        z = topics.features(topics.bags(texts)) if topics else None
        return self.member.card.weight * apply_head(self._head, b, z)


@cache
def _tell_of_cut(max_tokens: int) -> None:
    """Once, however many models read the posts."""
    log.info(f"Long posts are cut to their first {max_tokens} tokens.")
