"""Shows the library's callbacks, in a terminal or a notebook."""

import logging
import os
import sys
import warnings
from collections.abc import Callable
from typing import Any

from ingot._errors import IngotWarning
from ingot._results import Progress

# True for a bar and notices on standard error, False for neither, or a function to be told.
ProgressChoice = bool | Callable[[Progress], object]


def callers_level() -> int:
    """The `stacklevel` of the first frame outside this package."""
    level, frame = 1, sys._getframe(1)
    while frame.f_back and os.path.dirname(frame.f_code.co_filename) == os.path.dirname(__file__):
        level, frame = level + 1, frame.f_back
    return level


class Display:
    """Has a method for each callback of ingot.h that is meant for people."""

    def __init__(self, choice: ProgressChoice) -> None:
        self.choice = choice
        self.label = ""
        self.bar: Any = None

    def task(self, label: str | None) -> None:
        self.close()
        self.label = label or ""

    def progress(self, done: int, total: int) -> None:
        if callable(self.choice):
            self.choice(Progress(self.label, done, total))
        elif self.choice and done > 0:
            self.bar = self.new_bar(done, total) if self.bar is None else self.bar
            self.bar.update(done - self.bar.n)

    def new_bar(self, done: int, total: int) -> Any:
        # A bar of text shows in every notebook; one of widgets needs an extension.
        from tqdm import tqdm

        layout = "{l_bar}{bar}| {elapsed}, {remaining} left"
        return tqdm(desc=self.label, initial=done, total=total, bar_format=layout, miniters=1)

    def notice(self, message: str) -> None:
        logging.getLogger("ingot").info("%s", message)
        if self.choice is True:
            from tqdm import tqdm

            tqdm.write(f"note: {message}", file=sys.stderr)

    def warning(self, message: str) -> None:
        warnings.warn(message, IngotWarning, stacklevel=callers_level())

    def close(self) -> None:
        if self.bar is not None:
            self.bar.close()
            self.bar = None
