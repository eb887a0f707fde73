"""Opening a study of format 1, whose history was split by the checksum that release 0.1.0 used."""

from zlib import crc32

import numpy as np

from tadcli.records.record import Record
from tadcli.records.splits import SPLITS, history_splits


def split_as_before(posts: list[Record], seed: int) -> list[Record]:
    """The posts with the splits that `slice` gave them then."""
    squeezed = ["".join(post["text"].lower().split()) for post in posts]
    checksums = np.array([crc32(text.encode(errors="replace")) for text in squeezed], np.uint64)
    return [
        {**post, "split": SPLITS[split]} if post["slice"] == "t0" and post["label"] else post
        for post, split in zip(posts, history_splits(checksums, seed).tolist(), strict=True)
    ]
