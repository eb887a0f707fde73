"""Measure, explain and repair the decay of social-media classifiers.

Each command has one function here. They import what they need when they are called.
"""

# These packages are loaded first, so that the functions of the same names take their places.
from tadcli import export as _export  # noqa: F401
from tadcli import study as _study  # noqa: F401
from tadcli.api.learning import adapt, backtest, export, load, study, threshold, train, vae_train
from tadcli.api.posts import collect, explain, predict, pseudolabel, slice, suggest
from tadcli.api.results import eval, overlap, report, shares, topics
from tadcli.errors import TadError
from tadcli.version import __version__

__all__ = [
    "TadError",
    "__version__",
    "adapt",
    "backtest",
    "collect",
    "eval",
    "explain",
    "export",
    "load",
    "overlap",
    "predict",
    "pseudolabel",
    "report",
    "shares",
    "slice",
    "study",
    "suggest",
    "threshold",
    "topics",
    "train",
    "vae_train",
]
