"""Slicing, overlap, scores, topic tracking and explanations."""
