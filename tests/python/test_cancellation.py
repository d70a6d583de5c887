import asyncio
import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import pytest
from conftest import MODELS

import tenon

SMALL = np.ones((2, 2), "float32")
HUGE = np.ones((4000, 4000), "float32")  # whose square takes CpuRef minutes


@pytest.fixture
def square() -> Iterator[tenon.Model]:
    model = tenon.load(MODELS / "square.tflite", ["CpuRef"])
    yield model
    assert model(SMALL)[0].tolist() == [[2, 2], [2, 2]]


@contextmanager
def soon(signal_number: int) -> Iterator[None]:
    timer = threading.Timer(0.1, os.kill, (os.getpid(), signal_number))
    timer.start()
    yield
    timer.join()


def test_a_timeout_stops_a_run_and_a_session(square: tenon.Model) -> None:
    for run in (square, square.session(), square.profile):
        with pytest.raises(TimeoutError), tenon.Cancellation(timeout=0.05), tenon.Cancellation():
            run(HUGE)


def test_another_thread_cancels_a_run(square: tenon.Model) -> None:
    with tenon.Cancellation() as cancellation:
        assert not cancellation.cancelled
        threading.Timer(0.05, cancellation.cancel).start()
        with pytest.raises(tenon.CancelledError):
            square(HUGE)
        with pytest.raises(tenon.CancelledError):
            tenon.load(MODELS / "square.tflite")
    assert cancellation.cancelled


def test_a_block_is_its_own_tasks_alone(square: tenon.Model) -> None:
    async def limited() -> None:
        with pytest.raises(TimeoutError), tenon.Cancellation(timeout=0):
            await asyncio.to_thread(square, HUGE)

    async def unlimited() -> None:
        await asyncio.to_thread(square, SMALL)

    async def both() -> None:
        await asyncio.gather(limited(), unlimited())

    asyncio.run(both())


def test_ctrl_c_stops_a_run(square: tenon.Model) -> None:
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts without it
    with pytest.raises(KeyboardInterrupt), soon(signal.SIGINT):
        square(HUGE)
    signal.signal(signal.SIGINT, before)


def test_a_handler_that_returns_lets_the_run_go_on(square: tenon.Model) -> None:
    results = []

    def handle(*_: object) -> None:
        results.append(square(SMALL)[0].sum())
        cancellation.cancel()

    before = signal.signal(signal.SIGUSR1, handle)
    with pytest.raises(tenon.CancelledError), tenon.Cancellation() as cancellation, soon(signal.SIGUSR1):
        square(HUGE)
    signal.signal(signal.SIGUSR1, before)
    assert results == [8]
