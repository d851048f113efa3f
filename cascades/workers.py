"""Spreads seeded work over threads, with a result that does not depend on the core count."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np

Item = TypeVar("Item")
Result = TypeVar("Result")
_POOL = ThreadPoolExecutor(os.cpu_count())


def in_parallel(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    return list(_POOL.map(work, items))


def seeded_in_parallel(
    work: Callable[[np.random.Generator], Result], rng: np.random.Generator, times: int
) -> list[Result]:
    return in_parallel(work, rng.spawn(times))
