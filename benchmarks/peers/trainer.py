"""Fine-tuning with the transformers Trainer, and optionally J-PV.

Usage: trainer.py SLICED.jsonl ENCODER RATE float32|bfloat16 train|jpv > predictions.jsonl

Like tadcli it freezes the lower half of the layers, uses no dropout, groups batches by length,
shortens links and mentions, pools by the mean, keeps the best of three epochs, and predicts every
post outside the train split. With lists as labels, it tunes thresholds on the validation posts.
"""

import json
import sys
import tempfile
from contextlib import redirect_stdout
from itertools import compress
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
multi_label = isinstance(posts[0]["label"], list)
learned = [post["label"] for post in posts if post["split"] == "train"]
labels = sorted(set().union(*learned) if multi_label else set(learned))
tokenizer = AutoTokenizer.from_pretrained(name)
texts = [NORMALISATIONS["short"](post["text"]) for post in posts]
ids = tokenizer(texts, truncation=True, max_length=128)["input_ids"]


class Classifier(nn.Module):
    def __init__(self):
        super().__init__()
        no_dropout = {"hidden_dropout_prob": 0, "attention_probs_dropout_prob": 0}
        self.encoder = AutoModel.from_pretrained(name, add_pooling_layer=False, **no_dropout)
        layers = self.encoder.encoder.layer
        self.encoder.requires_grad_(False)
        layers[len(layers) // 2 :].requires_grad_(True)
        self.text = nn.Linear(self.encoder.config.hidden_size, 256)
        self.out = nn.Linear(256, len(labels))
        if multi_label:  # from zero, three epochs are spent on learning that classes are rare
            shares = torch.tensor([target(label) for label in learned]).mean(0)
            self.out.bias.data = shares.logit(1e-4)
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
        if multi_label:
            loss = nn.functional.binary_cross_entropy_with_logits(logits, labels)
        else:
            loss = nn.functional.cross_entropy(logits, labels)
        return {"loss": loss + 0.01 * vae_loss, "logits": logits}


def target(label):
    return [float(name in label) for name in labels] if multi_label else labels.index(label)


def examples(split):
    return [
        {"input_ids": ids[i], "post": i, "labels": target(post["label"])}
        for i, post in enumerate(posts)
        if post["split"] == split and (multi_label or post["label"] in labels)
    ]


def validate(outputs):
    if multi_label:
        from sklearn.metrics import average_precision_score

        return {
            "score": average_precision_score(
                outputs.label_ids, outputs.predictions, average="micro"
            )
        }
    return {"score": np.mean(outputs.predictions.argmax(1) == outputs.label_ids)}


def fit(data, epochs, scale):
    head = [p for key, p in model.named_parameters() if not key.startswith("encoder")]
    upper = [p for p in model.encoder.parameters() if p.requires_grad]
    groups = [{"params": upper}, {"params": head, "lr": 2e-3 * scale}]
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
        metric_for_best_model="score",
        disable_tqdm=True,
        report_to=[],
    )
    trainer = Trainer(
        model,
        arguments,
        DataCollatorWithPadding(tokenizer),
        data,
        examples("val"),
        compute_metrics=validate,
        optimizers=(torch.optim.AdamW(groups, float(rate) * scale, fused=True), None),
    )
    trainer.train()
    trainer.args.train_sampling_strategy = "sequential"
    return trainer


def predict(trainer, splits):
    chosen = [i for i, post in enumerate(posts) if post["split"] in splits]
    chosen.sort(key=lambda i: len(ids[i]))
    logits = trainer.predict([{"input_ids": ids[i], "post": i} for i in chosen]).predictions
    return dict(zip(chosen, logits, strict=True))


def answer(logits):
    """For each post's logits, its label or its list of labels."""
    if not multi_label:
        return {i: labels[row.argmax()] for i, row in logits.items()}
    from thresholds import tune_thresholds

    val = [i for i in logits if posts[i]["split"] == "val"]
    targets = np.array([target(posts[i]["label"]) for i in val])
    thresholds = tune_thresholds(np.array([logits[i] for i in val]), targets)
    return {i: list(compress(labels, row >= thresholds)) for i, row in logits.items()}


with tempfile.TemporaryDirectory() as folder, redirect_stdout(sys.stderr):
    model = Classifier()
    trainer = fit(examples("train"), 3, 1)
    if method == "jpv":  # the VAE is tadcli's own, so only the encoder's training differs
        from tadcli.learning.methods import train_vae
        from tadcli.models.vae import Vae

        guessed = answer(predict(trainer, ["trans"]))
        topics = train_vae(posts)
        bags = topics.bags([post["text"] for post in posts])
        model.vae, model.topics = Vae(topics.weights), nn.Linear(len(topics), 256, bias=False)
        nn.init.zeros_(model.topics.weight)
        pseudo = [{"input_ids": ids[i], "post": i, "labels": target(c)} for i, c in guessed.items()]
        trainer = fit(examples("train") + pseudo, 1, 0.2)
    guesses = answer(predict(trainer, ["val", "test", "trans"]))

for i, guess in sorted(guesses.items()):
    print(json.dumps({**posts[i], "prediction": guess}))
