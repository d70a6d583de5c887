"""Loading a model, and running it."""

import ctypes
import mmap
import os
import statistics
import tempfile
import weakref
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeAlias, get_args

import numpy as np

from tenon import _core
from tenon._arrays import Array, Outputs, Port, converted, in_order, listed, port_of, positions_of, shape_for
from tenon._metadata import Metadata, PortMetadata

PathName: TypeAlias = str | os.PathLike[str]
BackendOptions: TypeAlias = Mapping[str, Mapping[str, bool | int | float | str]]

DEFAULT_BACKENDS = ("CpuAcc", "CpuRef")


class Backend(NamedTuple):
    id: str
    available: bool
    description: str
    """Its device or instruction set, or why it is unavailable."""


class Layer(NamedTuple):
    name: str
    operation: str
    backend: str
    workload: str
    refusals: dict[str, str]
    """Why each earlier backend of the list didn't take it."""


class Step(NamedTuple):
    """A workload, or a copy between memories."""

    workload: str
    backend: str
    layers: tuple[str, ...]
    milliseconds: float


Precision: TypeAlias = Literal["exact", "fast", "half"]  # in the order of tenon::Precision


@dataclass(frozen=True)
class Settings:
    backend_paths: list[bytes]
    options: BackendOptions
    backends: Sequence[str] = DEFAULT_BACKENDS
    threads: int = 0
    fusion: bool = True
    precision: Precision = "exact"
    shapes: Mapping[str, Sequence[int]] = field(default_factory=dict)

    def for_core(self) -> _core.Options:
        if self.threads < 0 or any(size < 0 for sizes in self.shapes.values() for size in sizes):
            raise ValueError("neither the count of threads nor a size can be negative")
        if self.precision not in get_args(Precision):
            raise ValueError(f"precision must be 'exact', 'fast' or 'half', and not {self.precision!r}")
        precision = get_args(Precision).index(self.precision)
        return _core.Options(self.backends, self.threads, self.backend_paths, self.options, self.fusion, precision)


def folders_of(paths: PathName | Sequence[PathName]) -> list[bytes]:
    return [os.fsencode(Path(path).absolute()) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]


def copy_of(options: BackendOptions | None) -> BackendOptions:
    return {backend: dict(values) for backend, values in (options or {}).items()}


class Plan:
    """A model at one choice of shapes."""

    def __init__(self, core: _core.Model) -> None:
        core.plan()
        self.core = core
        self.inputs = tuple(port_of(*port) for port in core.inputs())
        self.outputs = tuple(port_of(*port) for port in core.outputs())
        self.shapes = [port.shape for port in self.inputs]
        self.names = {"positions": positions_of(self.outputs), "names": tuple(port.name for port in self.outputs)}

    def as_they_are(self, values: Sequence[Any], named: Mapping[str, Any]) -> list[Array] | None:
        """The short way for arrays that need nothing done to them."""
        if len(values) == 1 and not named and type(values[0]) is dict:
            named = values[0]
            values = ()
        if len(values) + len(named) != len(self.inputs):
            return None
        arrays = []
        for index, port in enumerate(self.inputs):
            x = values[index] if index < len(values) else named.get(port.name)
            if type(x) is not np.ndarray or x.shape != port.shape or x.dtype != port.dtype or not x.flags.c_contiguous:
                return None
            arrays.append(x)
        return arrays

    def run(self, runner: _core.Model | _core.Session, inputs: list[Array], dequantize: bool) -> Outputs:
        arrays = []
        for port in self.outputs:
            arrays.append(np.empty(port.shape, port.dtype))
        runner.run(inputs, arrays)
        outputs = Outputs(map(Port.dequantize, self.outputs, arrays) if dequantize else arrays)
        outputs.__dict__ = self.names
        return outputs


class Model:
    """A model that is ready to run; tenon.load makes one. Any number of threads may call it at once."""

    def __init__(self, path: Path, settings: Settings, content: bytes | None = None) -> None:
        """`content` is read instead if the file is gone or has changed."""
        self._path, self._settings = path, settings
        self._content: bytes | mmap.mmap = b"" if content is None else content
        self._open(is_at_path=content is None or self._is_at_path())
        if content is None and path.is_file():
            with path.open("rb") as file:
                self._content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        ALL_MODELS.add(self)

    def _is_at_path(self) -> bool:
        return self._path.is_file() and self._path.read_bytes() == self._content[:]

    def _open(self, is_at_path: bool) -> _core.Model:
        def read(path: PathName) -> _core.Model:
            return _core.Model(os.fsencode(path), self._settings.for_core(), self._settings.shapes)

        if is_at_path:
            core = read(self._path)
        else:
            with tempfile.NamedTemporaryFile(suffix=self._path.suffix) as copy:
                copy.write(self._content)
                copy.flush()
                core = read(copy.name)
        self._inputs = tuple(port_of(*port) for port in core.inputs())
        self._plan: Plan | None = None
        self._core: _core.Model | None = core
        return core

    def _opened(self) -> _core.Model:
        return self._core or self._open(self._is_at_path())

    def _latest(self) -> Plan:
        plan = self._plan = self._plan or Plan(self._opened())
        return plan

    def _prepare(self, values: Sequence[object], named: Mapping[str, object]) -> tuple[Plan, list[Array]]:
        arrays = list(map(converted, self._inputs, in_order(self._inputs, values, named)))
        shapes = [shape_for(port, array.shape) for port, array in zip(self._inputs, arrays, strict=True)]
        plan = self._plan
        if not any(port.free_axes for port in self._inputs):
            plan = self._latest()
        elif plan is None or plan.shapes != shapes:
            plan = self._plan = Plan(self._opened().planned(shapes))
        return plan, arrays

    def __call__(self, /, *values: Any, dequantize: bool = False, **named: Any) -> Outputs:
        """Runs it on arrays that are given by position, by name, or in one dict. Any state starts from 0.

        Floats are quantized for a quantized input. With `dequantize`, quantized outputs come back as float32.
        """
        plan = self._plan
        if plan is not None and (fitting := plan.as_they_are(values, named)) is not None:
            return plan.run(plan.core, fitting, dequantize)
        plan, arrays = self._prepare(values, named)
        return plan.run(plan.core, arrays, dequantize)

    @property
    def inputs(self) -> tuple[Port, ...]:
        return self._inputs

    @property
    def outputs(self) -> tuple[Port, ...]:
        """For the shapes of the last call, or else those that it was loaded with."""
        return self._latest().outputs

    @property
    def metadata(self) -> Metadata:
        """What its file says of it, such as its labels. A call applies none of it."""
        entries, inputs, outputs = self._opened().metadata()
        return Metadata(entries, [PortMetadata(*port) for port in inputs], [PortMetadata(*port) for port in outputs])

    @property
    def placement(self) -> list[Layer]:
        """Where each layer runs, and why not on an earlier backend."""
        return [Layer(*layer) for layer in self._latest().core.placement()]

    def profile(self, /, *values: Any, runs: int = 20, **named: Any) -> list[Step]:
        """Each step of a run on these inputs, with its median time."""
        if runs < 1:
            raise ValueError("there must be a run")
        plan, arrays = self._prepare(values, named)
        names = [layer[0] for layer in plan.core.placement()]
        return [
            Step(workload, backend, tuple(names[layer] for layer in layers), statistics.median(times or [0]) * 1e3)
            for workload, backend, layers, times in plan.core.profile(arrays, runs)
        ]

    def session(self) -> "Session":
        return Session(self._latest())

    def __repr__(self) -> str:
        return f"<tenon.Model {self._path.name!r} of {listed(self._inputs)}>"

    def __reduce__(self) -> tuple[type["Model"], tuple[Path, Settings, bytes]]:
        return Model, (self._path, self._settings, self._content[:])

    def _leave_parents_devices(self) -> None:
        """A driver's objects can't be used after a fork, even to free them. The next call loads the model again."""
        if not set(self._settings.backends) <= set(DEFAULT_BACKENDS):
            ctypes.pythonapi.Py_IncRef(ctypes.py_object((self._core, self._plan)))
            self._core = self._plan = None


class Session:
    """Runs a model so that its state, such as an LSTM's, lasts from each call to the next. Its shapes are fixed."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._core = _core.Session(plan.core)

    def __call__(self, /, *values: Any, dequantize: bool = False, **named: Any) -> Outputs:
        ports = self._plan.inputs
        arrays = list(map(converted, ports, in_order(ports, values, named)))
        for port, array in zip(ports, arrays, strict=True):
            if shape_for(port, array.shape) != port.shape:
                raise ValueError(f"this session's input {port.name!r} has the shape {list(port.shape)}")
        return self._plan.run(self._core, arrays, dequantize)

    def reset(self) -> None:
        """The next call starts from 0."""
        self._core.reset()


ALL_MODELS: weakref.WeakSet[Model] = weakref.WeakSet()


def after_fork() -> None:
    for model in ALL_MODELS:
        model._leave_parents_devices()


os.register_at_fork(after_in_child=after_fork)


def load(
    path: PathName,
    backends: str | Sequence[str] = DEFAULT_BACKENDS,
    *,
    threads: int = 0,
    shapes: Mapping[str, Sequence[int]] | None = None,
    backend_paths: PathName | Sequence[PathName] = (),
    options: BackendOptions | None = None,
    fusion: bool = True,
    precision: Precision = "exact",
    fp16: bool = False,
) -> Model:
    """Loads a .tflite, .onnx, .armnn or .tenon file.

    Each layer goes to the first of `backends` that takes it. `threads` is for CpuAcc, and 0 means all usable cores.
    `shapes` gives free dimensions their sizes before the first call does. `backend_paths` are folders with plugins,
    `options` is as in {"GpuAcc": {"TuningLevel": 1}}. `precision` says how much accuracy may be traded for speed,
    and `fp16=True` is the same as "half".
    """
    names = [name.strip() for name in backends.split(",")] if isinstance(backends, str) else list(backends)
    sizes = {name: list(shape) for name, shape in (shapes or {}).items()}
    return Model(
        Path(path).absolute(),
        Settings(
            folders_of(backend_paths), copy_of(options), names, threads, fusion, "half" if fp16 else precision, sizes
        ),
    )


def backends(backend_paths: PathName | Sequence[PathName] = (), options: BackendOptions | None = None) -> list[Backend]:
    """Every backend that is built in or found in those folders."""
    settings = Settings(folders_of(backend_paths), copy_of(options))
    return [Backend(*backend) for backend in _core.backends(settings.for_core())]
