"""Normalisation, words and vocabularies."""
