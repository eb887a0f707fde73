"""ONNX Runtime with 8-bit weights, in batches sorted by length.

Usage: predict_onnx.py export ENCODER FOLDER, then predict_onnx.py run FOLDER WAY POSTS.jsonl

The way "usual" takes the graph of ONNX Runtime's transformer optimiser, with default threads.
"tuned" is the fastest that we found: a batch on each core, and one slow fusion turned off.
"float32" is tuned too, but like a classifier from elsewhere it has its own weights and raw text.
"""

import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def export(name, folder):
    import onnx
    import torch
    from onnxruntime.quantization import QuantType, quantize_dynamic
    from onnxruntime.transformers.optimizer import optimize_model
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    model = AutoModelForSequenceClassification.from_pretrained(name, attn_implementation="eager")
    model.save_pretrained(folder)
    AutoTokenizer.from_pretrained(name).save_pretrained(folder)
    ids, names = torch.ones(2, 8, dtype=torch.long), ["input_ids", "attention_mask"]
    axes = {key: {0: "posts", 1: "tokens"} for key in names}
    example = (ids, ids.tril(4))
    torch.onnx.export(
        model.eval(),
        example,
        f"{folder}/model.onnx",
        input_names=names,
        dynamic_axes=axes,
        dynamo=False,
    )
    sizes = {"num_heads": model.config.num_attention_heads, "hidden_size": model.config.hidden_size}
    fused = optimize_model(f"{folder}/model.onnx", "bert", **sizes)
    fused.save_model_to_file(f"{folder}/fused.onnx")
    for graph, way in (("model", "tuned"), ("fused", "usual")):
        quantize_dynamic(
            f"{folder}/{graph}.onnx",
            f"{folder}/{way}.onnx",
            weight_type=QuantType.QInt8,
            extra_options={"DefaultTensorType": onnx.TensorProto.FLOAT},
        )


def run(folder, way, path):
    import numpy as np
    import onnxruntime
    from tokenizers import Tokenizer

    from tadcli.text.normalise import NORMALISATIONS

    options, disabled, threads = onnxruntime.SessionOptions(), [], 1
    if way != "usual":
        options.intra_op_num_threads = 1
        disabled, threads = ["SkipLayerNormFusion"], os.cpu_count()
    graph = f"{folder}/model.onnx" if way == "float32" else f"{folder}/{way}.onnx"
    session = onnxruntime.InferenceSession(graph, options, disabled_optimizers=disabled)
    tokenizer = Tokenizer.from_file(f"{folder}/tokenizer.json")
    tokenizer.no_padding()
    tokenizer.enable_truncation(128)
    posts = [json.loads(line) for line in Path(path).read_bytes().splitlines()]
    texts = [post["text"] for post in posts]
    if way != "float32":
        texts = [NORMALISATIONS["short"](text) for text in texts]
    ids = [post.ids for post in tokenizer.encode_batch_fast(texts)]
    order = sorted(range(len(posts)), key=lambda i: len(ids[i]))

    def predict(start):
        chosen = order[start : start + 16]
        longest = len(ids[chosen[-1]])
        batch = np.array([ids[i] + [0] * (longest - len(ids[i])) for i in chosen])
        logits = session.run(None, {"input_ids": batch, "attention_mask": np.sign(batch)})[0]
        for i, label in zip(chosen, logits.argmax(1).tolist(), strict=True):
            posts[i]["prediction"] = label

    list(ThreadPoolExecutor(threads).map(predict, range(0, len(order), 16)))
    sys.stdout.writelines(json.dumps(post) + "\n" for post in posts)


{"export": export, "run": run}[sys.argv[1]](*sys.argv[2:])
