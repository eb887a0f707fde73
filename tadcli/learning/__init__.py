"""The training loop, pseudo-labels and the adaptation methods."""
