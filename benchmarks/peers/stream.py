"""JSONL in and out, for the peers that predict a batch at a time."""

import sys
from pathlib import Path

import msgspec


def annotate_file(path, annotate):
    """`annotate` adds its predictions to a list of posts."""
    decoder, encoder = msgspec.json.Decoder(), msgspec.json.Encoder()
    with Path(path).open("rb") as stream:
        while lines := stream.readlines(2**20):
            posts = decoder.decode_lines(b"".join(lines))
            annotate(posts)
            sys.stdout.buffer.write(encoder.encode_lines(posts))
