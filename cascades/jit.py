"""How every hot loop is compiled.

A kernel that a run needs must not call NumPy's reductions, such as `sum` or `min`: loading it
would import SciPy, where that is installed, and add a fifth to the start-up.
"""

import logging
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

ANY_GREY = numba.types.Array(numba.uint8, 2, "A", readonly=True)

Compiler = Callable[[Callable[..., Any]], Any]


class _ForgivingCache(FunctionCache):
    """A cache only saves time, so a damaged one is dropped and a full one is done without."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        # numba would first import its whole compiler, which is a third of a run's start-up.
        # Compiled code needs only its runtime.
        rtsys.initialize(context)
        load = self._load_overload
        try:
            return load(signature, context)
        except Exception:  # What a damaged file raises is up to its bytes.
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):
            super().save_overload(signature, compiled)


class _CompileNotice(event.Listener):
    """Explains the pause of a first run. Loading from the cache raises no such event."""

    given = False
    text = "Compiling for this processor; this happens once."

    def on_start(self, _: object) -> None:
        if not self.given:
            self.given = True
            logging.getLogger(__name__).info(self.text)

    def on_end(self, _: object) -> None:
        pass


def _compiler(argument_types: tuple[Any, ...] = (), **options: Any) -> Compiler:
    def compiled(function: Callable[..., Any]) -> Any:
        dispatcher = numba.njit(nogil=True, error_model="numpy", **options)(function)
        try:
            dispatcher._cache = _ForgivingCache(function)
        except RuntimeError:  # Neither the package's folder nor the user's can be written.
            _CompileNotice.text = (
                "Compiling for this processor. To do that only once, set NUMBA_CACHE_DIR to a "
                "folder that this account can write."
            )
        if argument_types:
            dispatcher.compile(argument_types)
            dispatcher.disable_compile()
        return dispatcher

    return compiled


def kernel_for(*argument_types: Any) -> Compiler:
    """A kernel compiled once for these types, not again for each array layout that it meets."""
    return _compiler(argument_types)


kernel = _compiler()
inlined = _compiler(inline="always")
summing_kernel = _compiler(fastmath=True)
"""May add floats in any order, which lets sums use vectors. It must meet no NaN or infinity."""

event.register("numba:compile", _CompileNotice())
