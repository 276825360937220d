"""Long steps: spread over the cores, and shown on standard error."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from joblib import Parallel, delayed
from rich.console import Console
from rich.progress import Progress
from threadpoolctl import threadpool_limits

log = logging.getLogger(__name__)

Item = TypeVar("Item")
Result = TypeVar("Result")


@contextmanager
def step(title: str, total: int | None = None) -> Iterator[Callable[[], None]]:
    """Gives a function to call after each of `total` pieces of work."""
    log.info("%s", title)
    console = Console(stderr=True)
    hidden = not (console.is_terminal and log.isEnabledFor(logging.INFO))
    with Progress(console=console, transient=True, disable=hidden) as bar:
        task = bar.add_task("", total=total)
        yield lambda: bar.advance(task)


def in_parallel(title: str, work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Each item gets one thread, so results do not depend on the number of cores."""
    results = []
    with step(title, len(items)) as done, threadpool_limits(1):
        for result in Parallel(-1, prefer="threads", return_as="generator")(map(delayed(work), items)):
            results.append(result)
            done()
    return results
