"""The paper's experiment grid, and the HTML report."""

RUNS = ("lstm", "train", "vae", "pl", "spv", "jpv", "auto", "ceiling")
ANALYSES = ("amount", "correctness", "freshness")  # the paper's Figures 4, 5 and 6
