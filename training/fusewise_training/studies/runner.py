"""Runs a study's units of work, here or on a Dask cluster, and keeps each result as it arrives."""

import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Any

import joblib
import numpy as np
from threadpoolctl import threadpool_limits

from fusewise.base.samples import Array
from fusewise.errors import UserError
from fusewise_training.base.files import write

log = logging.getLogger(__name__)

Result = dict[str, Array]


@dataclass(frozen=True)
class Runner:
    folder: Path
    jobs: int = -1
    scheduler: str | None = None  # a Dask scheduler's address

    def run(self, work: Callable[..., Result], units: Mapping[str, tuple[Any, ...]]) -> dict[str, Result]:
        """`work(*arguments)` for each unit. A result is reused only for the very same arguments."""
        kept = self.folder / "units"
        paths = {name: kept / f"{work.__name__}-{_digest(given)}.npz" for name, given in units.items()}
        todo = [name for name, path in paths.items() if not path.exists()]
        if todo:
            with self._backend():
                calls = (joblib.delayed(_alone)(work, units[name]) for name in todo)
                results = joblib.Parallel(self.jobs, return_as="generator")(calls)
                first = len(units) - len(todo) + 1
                for done, (name, result) in enumerate(zip(todo, results, strict=True), first):
                    np.savez(buffer := BytesIO(), allow_pickle=False, **result)
                    write(paths[name], buffer.getvalue())
                    log.info("%s %d/%d: %s", work.__name__.replace("_", " "), done, len(units), name)
        return {name: _load(path) for name, path in paths.items()}

    @contextmanager
    def _backend(self) -> Iterator[None]:
        if self.scheduler is None:
            yield
            return
        from distributed import Client

        try:
            client = Client(self.scheduler, timeout=10)  # type: ignore[no-untyped-call]
        except (OSError, ValueError) as error:
            raise UserError(f"no Dask scheduler answers at {self.scheduler}: {error}") from error
        with client, joblib.parallel_config("dask"):
            yield


def _alone(work: Callable[..., Result], arguments: tuple[Any, ...]) -> Result:
    with threadpool_limits(1), joblib.parallel_config("sequential"):  # the same sums on any machine
        return work(*arguments)


def _digest(arguments: tuple[Any, ...]) -> str:
    return str(joblib.hash([joblib.hash(argument) for argument in arguments]))


def _load(path: Path) -> Result:
    with np.load(path) as arrays:
        return dict(arrays)
