"""The paper's experiment grid, and the HTML report."""

from tadcli.learning.method_table import METHODS

RUNS = ("lstm", "train", *METHODS, "control", "ceiling")
ANALYSES = ("amount", "correctness", "freshness")  # the paper's Figures 4, 5 and 6
