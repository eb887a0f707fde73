"""Long lists of names, shortened for a message."""

from collections.abc import Iterable, Sequence


def list_some(names: Sequence[str], most: int = 8) -> str:
    listed = ", ".join(names[:most])
    if len(names) > most:
        listed += f" and {len(names) - most:,} more"
    return listed


def quote_some(names: Iterable[str]) -> str:
    return list_some([f'"{name:.40}"' for name in names], 5)
