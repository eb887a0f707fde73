"""Exports of labelling tools: from each answer to one label a post."""
