"""The README.md of an export, as the Hugging Face Hub shows it."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

from tadcli.models.model import OFFSETS_FIELD, Model
from tadcli.version import __version__

if TYPE_CHECKING:
    from tadcli.export.folder import Export

_MARKUP = re.compile(r"[\\`*_\[\]<>|&#]")


def write_card(model: Model, export: Export, usage: str) -> str:
    library = "library_name: transformers\n" if export.to == "transformers" else ""
    sections = [
        f"---\n{library}pipeline_tag: text-classification\ntags:\n- tadcli\n---",
        f"# {_escape(model.card.name)}",
        f"A classifier of posts, exported by tadcli {__version__}. Run this in its folder:",
        f"```python\n{usage}\n```",
        "## The model",
        "\n".join(f"- {name}: {_escape(fact)}" for name, fact in _facts(model).items()),
        "## Its answers",
        _describe_answers(model, export),
        "## Differences from its source",
        "\n".join(f"- {sentence}" for sentence in export.describe()),
    ]
    return "\n\n".join(sections) + "\n"


def _facts(model: Model) -> dict[str, str]:
    card = model.card
    is_local = Path(model.encoder).is_absolute() or model.encoder.startswith(".")
    facts = {
        "Classes": ", ".join(model.labels),
        "Encoder": Path(model.encoder).name if is_local else model.encoder,
        "Lineage": ", then ".join(origin.name for origin in card.lineage),
    }
    if card.period:
        facts["Learned from posts of"] = f"{card.period[0][:10]} to {card.period[1][:10]}"
    if card.validation:
        facts["Validation of the source"] = str(card.validation)
    if point := card.operating_point:
        facts["Operating point of the source"] = (
            f"{point.aim.describe()}, set on {point.posts:,} posts, where its precision is "
            f"{point.precision:.1%} and its recall {point.recall:.1%}"
        )
    return facts


def _describe_answers(model: Model, export: Export) -> str:
    limit = model.members[0].card.tokenizer.max_tokens
    sentences = [f"Give it raw posts. It reads {limit} tokens of each."]
    if model.card.calibration.threshold is None:
        sentences.append("Its probabilities have not been calibrated on held-out posts.")
    if model.card.multi_label:
        sentences.append(_describe_lists(model, export))
    elif export.to == "onnx":
        sentences.append(
            "`prediction` is the place of the answer in `labels.json`. It follows the decision "
            "rule, and so is not always the highest of `probabilities`."
        )
    elif model.offsets.any():
        sentences.append(
            "The logits hold the decision rule, so the highest is the answer. For the source's "
            f"probabilities, subtract `{OFFSETS_FIELD}` of `config.json` before the softmax."
        )
    if export.has_pooling_layer:
        sentences.append(
            "The weights are in DistilBERT's layout, and its last layer only averages the tokens. "
            "To train the model further, go on from its tadcli folder."
        )
    return "\n".join(sentences)


def _describe_lists(model: Model, export: Export) -> str:
    if export.to == "onnx":
        return (
            "A post may have any number of the classes. `prediction` holds a 0 or a 1 for each "
            "class of `labels.json`. Each class has its own threshold, which need not be 0.5."
        )
    sentence = "A post has every class whose score is above 0.5, which may be none."
    if not model.offsets.any():
        return sentence
    return (
        f"{sentence} The logits hold each class's threshold. For the source's probabilities, "
        f"subtract `{OFFSETS_FIELD}` of `config.json` before the sigmoid."
    )


def _escape(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))
