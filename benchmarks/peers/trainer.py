"""Fine-tuning with the transformers Trainer, batches grouped by length, and optionally J-PV.

Usage: trainer.py SLICED.jsonl ENCODER RATE float32|bfloat16 train|jpv > predictions.jsonl

Like tadcli it shortens links and mentions, pools by the mean, keeps the best of three epochs, and
predicts every post outside the train split.
"""

import json
import sys
import tempfile
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
import torch
from torch import nn
from transformers import (
    AutoModel,
    AutoTokenizer,
    DataCollatorWithPadding,
    Trainer,
    TrainingArguments,
    set_seed,
)

from tadcli.text.normalise import NORMALISATIONS

path, name, rate, precision, method = sys.argv[1:]
set_seed(0)
posts = [json.loads(line) for line in Path(path).read_bytes().splitlines()]
labels = sorted({post["label"] for post in posts if post["split"] == "train"})
tokenizer = AutoTokenizer.from_pretrained(name)
texts = [NORMALISATIONS["short"](post["text"]) for post in posts]
ids = tokenizer(texts, truncation=True, max_length=128)["input_ids"]


class Classifier(nn.Module):
    def __init__(self):
        super().__init__()
        self.encoder = AutoModel.from_pretrained(name)
        self.text = nn.Linear(self.encoder.config.hidden_size, 256)
        self.out = nn.Linear(256, len(labels))
        self.vae = self.topics = None

    def forward(self, input_ids, attention_mask, post, labels=None):
        states = self.encoder(input_ids, attention_mask).last_hidden_state
        mask = attention_mask[..., None]
        hidden, vae_loss = self.text((states * mask).sum(1) / mask.sum(1)), 0
        if self.vae:
            z, vae_loss = self.vae(bags[post.cpu().numpy()])
            hidden = hidden + self.topics(z)
        logits = self.out(hidden.relu())
        if labels is None:
            return {"logits": logits}
        loss = nn.functional.cross_entropy(logits, labels) + 0.01 * vae_loss
        return {"loss": loss, "logits": logits}


def examples(split):
    return [
        {"input_ids": ids[i], "post": i, "labels": labels.index(post["label"])}
        for i, post in enumerate(posts)
        if post["split"] == split and post["label"] in labels
    ]


def fit(data, epochs, scale):
    head = [p for key, p in model.named_parameters() if not key.startswith("encoder")]
    groups = [{"params": model.encoder.parameters()}, {"params": head, "lr": 2e-3 * scale}]
    arguments = TrainingArguments(
        folder,
        num_train_epochs=epochs,
        per_device_train_batch_size=32,
        per_device_eval_batch_size=32,
        train_sampling_strategy="group_by_length",
        warmup_steps=0.1,
        bf16=precision == "bfloat16",
        use_cpu=not torch.cuda.is_available(),
        eval_strategy="epoch",
        save_strategy="best",
        save_only_model=True,
        load_best_model_at_end=True,
        metric_for_best_model="accuracy",
        disable_tqdm=True,
        report_to=[],
    )
    trainer = Trainer(
        model,
        arguments,
        DataCollatorWithPadding(tokenizer),
        data,
        examples("val"),
        compute_metrics=lambda p: {"accuracy": np.mean(p.predictions.argmax(1) == p.label_ids)},
        optimizers=(torch.optim.AdamW(groups, float(rate) * scale, fused=True), None),
    )
    trainer.train()
    trainer.args.train_sampling_strategy = "sequential"
    return trainer


def predict(trainer, splits):
    chosen = [i for i, post in enumerate(posts) if post["split"] in splits]
    chosen.sort(key=lambda i: len(ids[i]))
    logits = trainer.predict([{"input_ids": ids[i], "post": i} for i in chosen]).predictions
    return dict(zip(chosen, logits.argmax(1).tolist(), strict=True))


with tempfile.TemporaryDirectory() as folder, redirect_stdout(sys.stderr):
    model = Classifier()
    trainer = fit(examples("train"), 3, 1)
    if method == "jpv":  # the VAE is tadcli's own, so only the encoder's training differs
        from tadcli.learning.methods import train_vae
        from tadcli.models.vae import Vae

        guessed = predict(trainer, ["trans"])
        topics = train_vae(posts)
        bags = topics.bags([post["text"] for post in posts])
        model.vae, model.topics = Vae(topics.weights), nn.Linear(len(topics), 256, bias=False)
        nn.init.zeros_(model.topics.weight)
        pseudo = [{"input_ids": ids[i], "post": i, "labels": c} for i, c in guessed.items()]
        trainer = fit(examples("train") + pseudo, 1, 0.2)
    guesses = predict(trainer, ["val", "test", "trans"])

for i, guess in sorted(guesses.items()):
    print(json.dumps({**posts[i], "prediction": labels[guess]}))
