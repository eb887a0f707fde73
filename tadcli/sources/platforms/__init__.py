"""Platforms: from the objects that each one writes to posts."""
