"""ONNX Runtime with a fused graph and 8-bit weights, in batches sorted by length.

Usage: predict_onnx.py export ENCODER FOLDER, then predict_onnx.py run FOLDER POSTS.jsonl
"""

import json
import sys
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
    print(fused.get_fused_operator_statistics())
    fused.save_model_to_file(f"{folder}/fused.onnx")
    for name in ("model", "fused"):
        quantize_dynamic(
            f"{folder}/{name}.onnx",
            f"{folder}/{name}8.onnx",
            weight_type=QuantType.QInt8,
            extra_options={"DefaultTensorType": onnx.TensorProto.FLOAT},
        )


def run(folder, path):
    import numpy as np
    import onnxruntime
    from tokenizers import Tokenizer

    from tadcli.text.normalise import NORMALISATIONS

    session = onnxruntime.InferenceSession(f"{folder}/int8.onnx")
    tokenizer = Tokenizer.from_file(f"{folder}/tokenizer.json")
    tokenizer.no_padding()
    tokenizer.enable_truncation(128)
    posts = [json.loads(line) for line in Path(path).read_bytes().splitlines()]
    texts = [NORMALISATIONS["short"](post["text"]) for post in posts]
    ids = [post.ids for post in tokenizer.encode_batch_fast(texts)]
    order = sorted(range(len(posts)), key=lambda i: len(ids[i]))
    for start in range(0, len(order), 16):
        chosen = order[start : start + 16]
        longest = len(ids[chosen[-1]])
        batch = np.array([ids[i] + [0] * (longest - len(ids[i])) for i in chosen])
        logits = session.run(None, {"input_ids": batch, "attention_mask": np.sign(batch)})[0]
        for i, label in zip(chosen, logits.argmax(1).tolist(), strict=True):
            posts[i]["prediction"] = label
    sys.stdout.writelines(json.dumps(post) + "\n" for post in posts)


{"export": export, "run": run}[sys.argv[1]](*sys.argv[2:])
