"""How the library speaks while it works: notices through `log`, long work through `track`."""

import logging
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

Advance = Callable[[int], None]
Display = Callable[[str, int | None], AbstractContextManager[Advance]]

log = logging.getLogger("tadcli")


@contextmanager
def _silent(description: str, total: int | None) -> Iterator[Advance]:
    yield lambda steps: None


_display: Display = _silent


def show_with(display: Display) -> None:
    """Let a front end draw the progress of all later work."""
    global _display
    _display = display


@contextmanager
def warnings_only() -> Iterator[None]:
    """Keep back the notices of work that is done many times over."""
    level = log.level
    log.setLevel(max(level, logging.WARNING))
    try:
        yield
    finally:
        log.setLevel(level)


def track(description: str, total: int | None = None) -> AbstractContextManager[Advance]:
    """Use as `with track("Training", steps) as advance: ... advance(1)`."""
    return _display(description, total)
