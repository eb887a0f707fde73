"""The `bert` encoder on ONNX Runtime, which starts faster than torch and multiplies in 8 bits.

A batch holds posts of one length, and runs on one core. So nothing is padded, and a post's result
never depends on another. The graph is built from the weights, so a model folder holds no code.
"""

import math
import os
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Any

import numpy as np
from onnxruntime import InferenceSession

from tadcli.models.runtime.onnx_graph import INPUT, Graph, largest_weight
from tadcli.models.store import Weights
from tadcli.text.tokens import Tokens

BATCH_TOKENS = 384  # enough to pay for fetching the weights, and few enough to stay in the cache
_SWAP = (0, 2, 1, 3)  # the axes of tokens and heads


def cores() -> int:
    chosen = os.environ.get("OMP_NUM_THREADS", "")
    if chosen.isdigit():
        return max(1, int(chosen))
    return os.process_cpu_count() or 1


class OnnxBert:
    def __init__(self, config: dict[str, Any], weights: Weights, *, int8: bool) -> None:
        self.config, self.weights, self.int8 = config, weights, int8
        self.width = weights["words"].shape[1]

    def __call__(self, tokens: Tokens) -> np.ndarray:
        session = self._session
        vectors = np.empty((len(tokens), self.width), np.float32)

        def encode(posts: np.ndarray) -> None:
            ids = tokens.take(posts).ids.reshape(len(posts), -1)
            embedded = self.weights["words"][ids] + self.weights["positions"][: ids.shape[1]]
            (states,) = session.run(None, {INPUT: embedded})
            vectors[posts] = states.reshape(len(posts), -1, self.width).mean(axis=1)

        with ThreadPoolExecutor(cores()) as pool:
            list(pool.map(encode, _batches_of_one_length(tokens)))
        return self._apply_pooler(vectors) if "pooler" in self.config else vectors

    def _apply_pooler(self, vectors: np.ndarray) -> np.ndarray:
        first = vectors.astype(np.float64)  # so that the batch leaves no trace
        dense = first @ self.weights["pooler.weight"].T + self.weights["pooler.bias"]
        pooled = np.tanh(dense) if self.config["pooler"] == "tanh" else dense.clip(min=0)
        return pooled.astype(np.float32)

    @cached_property
    def _session(self) -> InferenceSession:
        """From embeddings (posts, tokens, width) to the last layer's states, a row a token.

        A pooler reads only each post's first token, so the last layer finishes no other.
        """
        graph = Graph(self.weights, largest_weight() if self.int8 else None)
        x = graph.op("Flatten", INPUT, axis=2)  # (all tokens, width)
        x = graph.norm(x, "norm", self.config["epsilon"])
        depth = self.config["depth"]
        for number in range(depth):
            attended = self._add_attention(graph, x, f"layers.{number}")
            if number == depth - 1 and "pooler" in self.config:
                x, attended = _first_tokens(graph, x), _first_tokens(graph, attended)
            x = self._add_rest_of_layer(graph, x, attended, f"layers.{number}")
        return graph.session(x)

    def _add_rest_of_layer(self, graph: Graph, x: str, attended: str, layer: str) -> str:
        epsilon = self.config["epsilon"]
        x = graph.op("Add", x, graph.linear(graph.quantise(attended), f"{layer}.mix"))
        x = graph.norm(x, f"{layer}.mix_norm", epsilon)
        up = graph.multiply(graph.quantise(x), self.weights[f"{layer}.up.weight"])
        inner = graph.op("BiasGelu", up, self.weights[f"{layer}.up.bias"])
        down = graph.linear(graph.quantise(inner, after_gelu=True), f"{layer}.down")
        return graph.norm(graph.op("Add", x, down), f"{layer}.down_norm", epsilon)

    def _add_attention(self, graph: Graph, x: str, layer: str) -> str:
        """On posts this short, plain products beat the fused MultiHeadAttention."""
        heads = self.config["heads"]
        head_width = self.width // heads
        posts_and_tokens = graph.op("Shape", INPUT, end=2)
        by_head = graph.op("Concat", posts_and_tokens, graph.integers(heads, head_width), axis=0)
        rows = graph.quantise(x)
        weights = np.split(self.weights[f"{layer}.qkv.weight"], 3)
        biases = np.split(self.weights[f"{layer}.qkv.bias"], 3)
        parts = []
        for weight, bias in zip(weights, biases, strict=True):
            part = graph.op("Add", graph.multiply(rows, weight), bias)
            parts.append(graph.op("Transpose", graph.op("Reshape", part, by_head), perm=_SWAP))
        query, key, value = parts  # each (posts, heads, tokens, head width)
        scores = graph.op("FusedMatMul", query, key, transB=1, alpha=head_width**-0.5)
        attended = graph.op("MatMul", graph.op("Softmax", scores), value)
        attended = graph.op("Transpose", attended, perm=_SWAP)
        return graph.op("Reshape", attended, graph.integers(-1, self.width))


def _first_tokens(graph: Graph, x: str) -> str:
    """(all tokens, width) to (posts, width)."""
    by_post = graph.op("Reshape", x, graph.op("Shape", INPUT))
    return graph.op("Gather", by_post, graph.op("Constant", value_int=0), axis=1)


def _batches_of_one_length(tokens: Tokens) -> list[np.ndarray]:
    """The posts' numbers. The longest come first, so that the cores finish together."""
    batches = []
    for posts in reversed(tokens.by_equal_length()):
        length = len(tokens[posts[0]])
        posts_per_batch = math.ceil(BATCH_TOKENS / length)
        batches += np.array_split(posts, math.ceil(len(posts) / posts_per_batch))
    return batches
