"""Stopping a load or a run."""

import math

from tenon import _core


class Cancellation:
    """Stops the loads and runs within its `with` block, on `cancel()` or once `timeout` seconds have passed.

        with tenon.Cancellation(timeout=0.5):
            outputs = model(image)

    The call then raises CancelledError or TimeoutError. The model stays usable, and a session's state is as it was
    before the call. The time counts from when the object is made. Several threads or tasks may enter the same one, and
    blocks may nest. A block reaches what asyncio.to_thread starts in it, but no other thread.
    """

    def __init__(self, timeout: float | None = None) -> None:
        self._token = _core.CancelToken(math.inf if timeout is None else timeout)

    def cancel(self) -> None:
        """Any thread may call it. It is final, and doesn't wait for the work to stop."""
        self._token.cancel()

    @property
    def cancelled(self) -> bool:
        """Whether `cancel()` has been called, or the time is up."""
        return self._token.should_stop()

    def __enter__(self) -> "Cancellation":
        _core.active_tokens.set((*_core.active_tokens.get(), self._token))
        return self

    def __exit__(self, *exception: object) -> None:
        _core.active_tokens.set(_core.active_tokens.get()[:-1])
