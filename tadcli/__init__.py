"""Measure, explain and repair the decay of social-media classifiers."""

__version__ = "0.1.0"
