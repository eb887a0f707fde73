"""What is to be asked of a platform, and where the pages that it sends are kept."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tadcli.progress import log


@dataclass(frozen=True)
class Request:
    hydrate: bool = False
    x_search: str | None = None
    full_archive: bool = False
    bluesky_search: str | None = None
    bluesky_author: str | None = None
    mastodon_tag: str | None = None
    mastodon_public: bool = False
    base_url: str | None = None
    resume: str | Path | None = None  # the journal of fetched pages
    yes: bool = False  # whether money may be spent without a question

    def feeds(self) -> dict[str, object]:
        """The searches and timelines that are asked for."""
        names = "x_search bluesky_search bluesky_author mastodon_tag mastodon_public".split()
        values = {name: getattr(self, name) for name in names}
        return {name: value for name, value in values.items() if value not in (None, False)}

    @property
    def is_live(self) -> bool:
        return self.hydrate or bool(self.feeds())

    @contextmanager
    def keep_journal(self) -> Iterator[None]:
        """The journal is removed if the block ends well, and otherwise stays for the next run."""
        if not self.resume:
            yield
            return
        journal = Path(self.resume)
        try:
            yield
        except BaseException:
            if journal.is_file() and journal.stat().st_size:
                log.info(f"What was fetched is in {journal}. The same command goes on from there.")
            elif journal.is_file():
                journal.unlink()
            raise
        journal.unlink(missing_ok=True)
