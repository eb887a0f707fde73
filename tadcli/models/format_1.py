"""The migration of a classifier's folder from format 1, which release 0.1.0 wrote."""

from typing import Any

import msgspec

from tadcli.models.calibration import Calibration
from tadcli.models.card import Card, Origin, Validation
from tadcli.models.member import MemberCard, StageCard
from tadcli.models.store import INDEX, Files, nested, within
from tadcli.models.tokenizers import TokenizerConfig


class _Calibration(msgspec.Struct):
    temperature: float
    partner_weight: float  # of the second member's calibrated logits
    threshold: float
    seen_temperature: float
    close_call: float


class _Card(msgspec.Struct):
    name: str
    method: str
    labels: list[str]
    encoder: str
    architecture: str
    reading: TokenizerConfig
    calibration: _Calibration
    val_accuracy: float
    period: tuple[str, str] | None
    settings: StageCard
    config: dict[str, Any]


def migrate(files: Files) -> Files:
    """The same model's files in format 2."""
    old = msgspec.json.decode(files[INDEX], type=_Card)
    members = [_member_card(old, weight=1.0)]
    migrated = nested("member0", files)
    if partner_files := within("partner", files):
        partner = msgspec.json.decode(partner_files[INDEX], type=_Card)
        weight = old.calibration.partner_weight / partner.calibration.temperature
        members.append(_member_card(partner, weight))
        migrated |= nested("member1", partner_files)
    card = Card(
        name=old.name,
        method=old.method,
        labels=old.labels,
        calibration=Calibration(
            temperature=old.calibration.temperature,
            seen_temperature=old.calibration.seen_temperature,
            threshold=old.calibration.threshold,
            recheck_margin=old.calibration.close_call,
        ),
        validation=Validation(posts=None, accuracy=old.val_accuracy, macro_f1=None),
        period=old.period,
        lineage=[Origin(old.name, old.method)],
        members=members,
    )
    migrated[INDEX] = msgspec.json.encode(card)
    migrated["seen.safetensors"] = files["seen.safetensors"]
    return migrated


def _member_card(old: _Card, weight: float) -> MemberCard:
    return MemberCard(
        encoder=old.encoder,
        architecture=old.architecture,
        tokenizer=old.reading,
        config=old.config,
        weight=weight,
        stages=[old.settings],
    )
