"""Long steps: spread over the cores, and shown on standard error."""

import logging
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from joblib import Parallel, delayed
from rich.console import Console
from rich.progress import Progress
from threadpoolctl import threadpool_limits

log = logging.getLogger(__name__)


@contextmanager
def step(title: str, total: int | None = None) -> Iterator[Callable[[], None]]:
    """Gives a function to call after each of `total` pieces of work."""
    log.info("%s", title)
    console = Console(stderr=True)
    hidden = not (console.is_terminal and log.isEnabledFor(logging.INFO))
    with Progress(console=console, transient=True, disable=hidden) as bar:
        task = bar.add_task("", total=total)
        yield lambda: bar.advance(task)


def on_cores[Item, Result](
    work: Callable[[Item], Result], items: Iterable[Item], jobs: int = -1
) -> Iterator[Result]:
    """Results in order. Each item gets one thread, so they do not depend on the number of cores."""
    with threadpool_limits(1), warnings.catch_warnings():
        # Forests in two threads race over the warning filters, and scikit-learn then warns about itself.
        show = warnings.showwarning
        warnings.showwarning = lambda text, *rest: (
            None if "utils.parallel" in str(text) else show(text, *rest)
        )
        yield from Parallel(jobs, prefer="threads", return_as="generator")(map(delayed(work), items))


def in_parallel[Item, Result](
    title: str, work: Callable[[Item], Result], items: Sequence[Item]
) -> list[Result]:
    results = []
    with step(title, len(items)) as done:
        for result in on_cores(work, items):
            results.append(result)
            done()
    return results
