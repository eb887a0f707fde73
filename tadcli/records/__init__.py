"""The record, JSONL in and out, and times."""
