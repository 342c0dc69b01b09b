"""Progress of long work, on standard error. Work that ends within a moment shows nothing."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_QUIET_SECONDS = 1.0
_LOG_SECONDS = 15.0


@contextmanager
def progress(
    description: str, total: int | None, unit: str = "it"
) -> Iterator[Callable[[int], object]]:
    """Yields a function to call with the amount of work just done."""
    from tqdm.auto import tqdm

    with tqdm(
        desc=description,
        total=total,
        unit=f" {unit}",
        unit_scale=total is None or total >= 100_000,
        delay=_QUIET_SECONDS,
        mininterval=0.2 if sys.stderr.isatty() else _LOG_SECONDS,
    ) as bar:
        yield bar.update


def announce(message: str) -> None:
    """Says what is about to happen, such as a large download."""
    print(message, file=sys.stderr, flush=True)
