import pytest

from tadcli.analysis.overlap import measure_overlap
from tadcli.analysis.scores import evaluate
from tadcli.analysis.shares import estimate_shares


def make_rows(odd):
    """Rows of every kind, with `odd` wherever a user's text can appear."""
    slices = ["t0", "t1", f"t2{odd}"]
    posts = [
        {"id": i, "slice": name, "text": f"rain w{i} {['old', 'old', '口罩'][age]}", "model": model}
        | {"label": [odd, "b"][i % 2], "prediction": [odd, "b"][(i + (i < 10 + 15 * age)) % 2]}
        for model in (odd, "_other")
        for age, name in enumerate(slices)
        for i in range(100)
    ]
    rows = evaluate(posts, per_class=True, confusion=True) + measure_overlap(posts)
    rows += estimate_shares(posts[:300])
    pieces = [{"text": odd, "weight": 2, "attention": 0.5}, {"text": " 😷", "weight": -1}]
    attribution = {"model": odd, "prediction": odd, "confidence": 0.8, "words": pieces}
    attribution["topics"] = [{"topic": 1, "share": 0.6, "words": [odd]}]
    rows += [
        {"kind": "word", "slice": slices[2], "reference": "t0", "word": odd}
        | {"direction": "rising", "share": 0.4, "reference_share": 0.1},
        {"kind": "topic", "topic": 1, "words": [odd, "🦠"], "share": 0.2}
        | {"trend": "emerging", "examples": [odd]},
        {"kind": "topic_quality", "topics": 1, "coherence": 0.1, "diversity": 1, "collapsed": [1]},
        {
            "kind": "explanation",
            "id": odd,
            "text": odd,
            "label": odd,
            "explanations": [attribution] * 2,
        },
        {
            "kind": "search",
            "method": odd,
            "settings": {odd: odd},
            "val_accuracy": 0.7,
            "best": True,
        },
    ]
    for age, name in enumerate(slices):
        rows.append(
            {"kind": "topic_slice", "topic": 1, "slice": name, "share": age / 5, "words": [odd]}
        )
        rows.append(
            {"kind": "analysis", "analysis": odd, "method": "pl", "condition": name, "slice": "t4"}
            | {"ceiling": age == 2, "accuracy": 0.6, "accuracy_sd": 0.01}
        )
        for method, gain in [("train", None), (odd, 0.05), ("ceiling", 0.2)]:
            rows.append(
                {"kind": "study", "setup": "dynamic", "method": method, "slice": name, "seeds": 3}
                | {"ceiling": method == "ceiling", "accuracy": 0.6 + (gain or 0), "macro_f1": 0.5}
                | (
                    {"gain": gain, "gain_low": gain - 0.02, "gain_high": gain + 0.02}
                    if gain
                    else {}
                )
            )
    for policy, gain in [("never", 0), ("unlabelled", -0.04), (odd, 0.05)]:
        scores = {"policy": policy, "n": 400, "accuracy": 0.6 + gain, "macro_f1": 0.5 + gain}
        for field in ("gain", "macro_f1_gain") if gain else ():
            scores |= {field: gain, f"{field}_low": gain - 0.02, f"{field}_high": gain + 0.02}
        rows += [{"kind": "backtest", "slice": name} | scores for name in slices]
        rows.append({"kind": "backtest_summary", "slices": len(slices)} | scores)
    point = {"kind": "operating_point", "model": odd, "label": odd, "metric": "precision", "n": 90}
    point |= {"target": 0.9, "precision": 0.8, "recall": 0.5, "predicted_share": 0.1}
    rows += [point | {"slice": name, "curve": [1 - i / 20 for i in range(10)]} for name in slices]
    return rows


@pytest.fixture(scope="session")
def rows_with():
    return make_rows
