"""Failures that the user can mend. The command line prints them without a traceback."""

import importlib.util


class TadError(Exception):
    """The message names the cause and the remedy."""

    exit_status = 1


class InputError(TadError):
    """A fault at a known line of a file."""

    def __init__(self, file: str, line: int, problem: str) -> None:
        super().__init__(file, line, problem)
        self.file, self.line, self.problem = file, line, problem

    def __str__(self) -> str:
        return f"{self.file}, line {self.line}: {self.problem}"


class UpstreamError(TadError):
    """An earlier stage of the pipe failed."""


class CheckFailed(TadError):
    """The work was done, and its result missed a bar that the user set."""

    exit_status = 3


def require_extra(module: str, extra: str) -> None:
    if importlib.util.find_spec(module) is None:
        raise TadError(
            f"This needs {module}, which is not installed. "
            f'In tadcli\'s source folder, run: pip install ".[{extra}]"'
        )


NO_GENSIM = (
    "A new LSTM needs gensim, which is not installed. "
    "In tadcli's source folder, run: scripts/install-gensim.sh"
)


def has_gensim() -> bool:
    """It has no wheel for this Python, so pip cannot install it along with tadcli."""
    return importlib.util.find_spec("gensim") is not None
