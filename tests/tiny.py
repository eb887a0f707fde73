"""Tiny Hugging Face encoders with random weights, and other things that the tests share."""

import re
from pathlib import Path

ROOT = Path(__file__).parent.parent
EXAMPLE_POSTS = ROOT / "examples" / "posts.jsonl"
WORDS = sorted(set(re.findall(r"[a-z]{2,}", EXAMPLE_POSTS.read_text("utf-8").lower())))
SIZES = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}


def save_encoder(kind, folder, head=False, classifier=False, **config):
    import torch
    import transformers

    if kind == "bertweet":
        kind, size = "roberta", _save_bertweet_tokenizer(folder)
        config |= {"tokenizer_class": "BertweetTokenizer", "max_position_embeddings": 130}
    else:
        names = ["[CLS]", "[PAD]", "[SEP]", "[UNK]", "[MASK]", ",", "#", "@", *WORDS]
        vocabulary = {name: number for number, name in enumerate(names)}
        transformers.BertTokenizer(vocab=vocabulary).save_pretrained(folder)
        size = 270 if classifier else len(names)  # room for the byte-level tokenizer
    inner = {"hidden_dim": 64} if kind == "distilbert" else {"intermediate_size": 64}
    config = transformers.AutoConfig.for_model(
        kind, vocab_size=size, pad_token_id=1, initializer_range=0.2, **SIZES, **inner, **config
    )
    torch.manual_seed(0)
    builder = transformers.AutoModelForMaskedLM if head else transformers.AutoModel
    if classifier:
        builder = transformers.AutoModelForSequenceClassification
    model = builder.from_config(config)
    with torch.no_grad():  # or biases and norms, all zeros and ones, could be mixed up unnoticed
        for parameter in model.parameters():
            parameter += 0.05 * torch.randn_like(parameter)
    model.save_pretrained(folder)
    return str(folder)


def _save_bertweet_tokenizer(folder):
    """Letters, and merges for the few words that its normalisation must produce."""
    letters = [chr(code) for code in range(33, 127)]
    whole = ["@USER", "HTTPURL", "n't", ":bus:"]
    merges = [
        f"{word[:end]} {word[end]}{'</w>' * (end == len(word) - 1)} 1"
        for word in whole
        for end in range(1, len(word))
    ]
    names = [*letters, *(f"{letter}@@" for letter in letters), *whole]
    (folder / "vocab.txt").write_text("".join(f"{name} 1\n" for name in names))
    (folder / "bpe.codes").write_text("\n".join(merges) + "\n")
    return len(names) + 5


def accuracy(model, records, period="t4"):
    from tadcli.models.predictor import Predictor

    posts = Predictor(model).annotate([r for r in records if r["slice"] == period])
    return sum(post["prediction"] == post["label"] for post in posts) / len(posts)


def save_classifier(kind, folder, labels=("complaint", "praise", "question"), **config):
    """A Hugging Face sequence classifier. Those that usually do get a byte-level tokenizer."""
    if labels:
        config |= {"id2label": dict(enumerate(labels))}
    if kind == "modernbert":
        config |= {f"{name}_token_id": 0 for name in ("bos", "eos", "cls", "sep")}
    save_encoder(kind, folder, classifier=True, **config)
    if kind in ("roberta", "modernbert", "gpt2"):
        tokenizer = _byte_level_tokenizer()
        tokenizer.add_tokens(["   "])
        tokenizer.save_pretrained(folder)
    return str(folder)


def _byte_level_tokenizer():
    from tokenizers.pre_tokenizers import ByteLevel
    from transformers import RobertaTokenizer

    names = ["<s>", "<pad>", "</s>", "<unk>", "<mask>", *sorted(ByteLevel.alphabet())]
    return RobertaTokenizer(vocab={name: i for i, name in enumerate(names)}, merges=[])
