"""Loading a model, and running it."""

import copy
import ctypes
import os
import statistics
import weakref
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeAlias, get_args

import numpy as np

from tenon import _core
from tenon._arrays import (
    Array,
    Outputs,
    Port,
    Targets,
    converted,
    in_order,
    listed,
    port_of,
    positions_of,
    shape_for,
    targets_for,
)
from tenon._metadata import Metadata, PortMetadata

PathName: TypeAlias = str | os.PathLike[str]
BackendOptions: TypeAlias = Mapping[str, Mapping[str, bool | int | float | str]]

DEFAULT_BACKENDS = ("CpuAcc", "CpuRef")
LARGE_OUTPUT_BYTES = _core.OutputMemory.least_bytes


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
    signature: str = ""
    outputs: Sequence[str] = ()
    layer_backends: Mapping[str, str] = field(default_factory=dict)

    def for_core(self) -> _core.Options:
        if self.threads < 0 or any(size < 0 for sizes in self.shapes.values() for size in sizes):
            raise ValueError("neither the count of threads nor a size can be negative")
        if self.precision not in get_args(Precision):
            raise ValueError(f"precision must be 'exact', 'fast' or 'half', and not {self.precision!r}")
        precision = get_args(Precision).index(self.precision)
        return _core.Options(
            self.backends,
            self.threads,
            self.backend_paths,
            self.options,
            self.fusion,
            precision,
            self.signature,
            self.outputs,
            self.layer_backends,
        )


def folders_of(paths: PathName | Sequence[PathName]) -> list[bytes]:
    return [os.fsencode(Path(path).absolute()) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]


def copy_of(options: BackendOptions | None) -> BackendOptions:
    return {backend: dict(values) for backend, values in (options or {}).items()}


def names_of(outputs: Sequence[Port]) -> dict[str, object]:
    """The attributes of an Outputs."""
    return {"positions": positions_of(outputs), "names": tuple(port.name for port in outputs)}


class Plan:
    """A model at one choice of shapes."""

    def __init__(self, core: _core.Model, shapes: list[tuple[int, ...]], earlier: "Plan | None" = None) -> None:
        """`earlier` is any plan of the same model."""
        self.core = core
        self.shapes = shapes
        self.output_shapes = list(map(tuple, core.output_shapes()))
        self.output_bytes = core.output_bytes()
        self.output_kinds: tuple[Port, ...] = earlier.output_kinds if earlier else self.outputs
        """Ports with the outputs' names and types, but perhaps with other shapes."""
        self.is_sized_by_run: bool = (
            earlier.is_sized_by_run if earlier else any(port.is_sized_by_run for port in self.outputs)
        )
        self.names: dict[str, object] = earlier.names if earlier else names_of(self.outputs)
        self.memory: _core.OutputMemory = earlier.memory if earlier else _core.OutputMemory()

    @cached_property
    def outputs(self) -> tuple[Port, ...]:
        return tuple(port_of(*port) for port in self.core.outputs())

    def as_they_are(self, ports: Sequence[Port], values: Sequence[Any], named: Mapping[str, Any]) -> list[Array] | None:
        """The short way for arrays that need nothing done to them."""
        if len(values) == 1 and not named and type(values[0]) is dict:
            named = values[0]
            values = ()
        if len(values) + len(named) != len(ports):
            return None
        arrays = []
        for index, port in enumerate(ports):
            x = values[index] if index < len(values) else named.get(port.name)
            if (
                type(x) is not np.ndarray
                or x.shape != self.shapes[index]
                or x.dtype != port.dtype
                or not x.flags.c_contiguous
            ):
                return None
            arrays.append(x)
        return arrays

    def targets_as_they_are(self, targets: Targets) -> list[Array] | None:
        """The same for a list of arrays to write into."""
        if type(targets) is not list or len(targets) != len(self.output_kinds) or self.is_sized_by_run:
            return None
        for index, port in enumerate(self.output_kinds):
            x = targets[index]
            if type(x) is not np.ndarray or x.shape != self.output_shapes[index] or x.dtype != port.dtype:
                return None
            if not x.flags.carray:  # contiguous and writable
                return None
        return targets

    def run(self, inputs: list[Array], dequantize: bool, session: _core.Session | None = None) -> Outputs:
        arrays: list[Array] = []
        if self.is_sized_by_run:
            memory = self.memory
            results = session.run_sized(self.core, inputs, memory) if session else self.core.run_sized(inputs, memory)
            for port, (content, shape) in zip(self.output_kinds, results, strict=True):
                arrays.append(np.ndarray(shape, port.dtype, content))
        else:
            for index, port in enumerate(self.output_kinds):
                if (size := self.output_bytes[index]) < LARGE_OUTPUT_BYTES:
                    arrays.append(np.empty(self.output_shapes[index], port.dtype))
                else:
                    arrays.append(np.ndarray(self.output_shapes[index], port.dtype, self.memory.take(index, size)))
            if session:
                session.run(self.core, inputs, arrays)
            else:
                self.core.run(inputs, arrays)
        outputs = Outputs(map(Port.dequantize, self.output_kinds, arrays) if dequantize else arrays)
        outputs.__dict__ = self.names
        return outputs

    def run_into(self, targets: Targets, inputs: list[Array], session: _core.Session | None = None) -> Outputs:
        arrays = self.targets_as_they_are(targets) or targets_for(self.output_kinds, self.output_shapes, targets)
        if session:
            session.run(self.core, inputs, arrays)
        else:
            self.core.run(inputs, arrays)
        outputs = Outputs(arrays)
        outputs.__dict__ = self.names
        return outputs


class Model:
    """A model that is ready to run; tenon.load makes one. Any number of threads may call it at once."""

    def __init__(self, path: Path, settings: Settings, content: bytes | None = None) -> None:
        """With `content`, the file is read only if it is the same, since external data may be beside it."""
        self._path, self._settings = path, settings
        self._parents: _core.Model | None = None
        if content is None or (path.is_file() and path.stat().st_size == len(content) and path.read_bytes() == content):
            self._adopt(_core.Model(os.fsencode(path), settings.for_core(), settings.shapes))
        else:
            self._adopt(_core.Model.from_bytes(content, settings.for_core(), settings.shapes))
        ALL_MODELS.add(self)

    def _adopt(self, core: _core.Model) -> None:
        self._inputs = tuple(port_of(*port) for port in core.inputs())
        self._plan: Plan | None = None
        self._core = core

    def _opened(self) -> _core.Model:
        if self._core is self._parents:
            self._adopt(_core.Model.from_bytes(self._core.to_bytes(), self._settings.for_core(), self._settings.shapes))
        return self._core

    def _latest(self) -> Plan:
        plan = self._plan = self._plan or Plan(self._opened(), [port.shape for port in self._inputs])
        return plan

    def _prepare(self, values: Sequence[object], named: Mapping[str, object]) -> tuple[Plan, list[Array]]:
        arrays = list(map(converted, self._inputs, in_order(self._inputs, values, named)))
        shapes = [shape_for(port, array.shape) for port, array in zip(self._inputs, arrays, strict=True)]
        plan = self._plan
        if plan is None or plan.shapes != shapes:
            plan = self._plan = Plan(self._opened().for_inputs(shapes), shapes, plan)
        return plan, arrays

    def __call__(self, /, *values: Any, dequantize: bool = False, **named: Any) -> Outputs:
        """Runs it on arrays that are given by position, by name, or in one dict. Any state starts from 0.

        Floats are quantized for a quantized input. With `dequantize`, quantized outputs come back as float32.
        """
        plan = self._plan
        if plan is not None and (fitting := plan.as_they_are(self._inputs, values, named)) is not None:
            return plan.run(fitting, dequantize)
        plan, arrays = self._prepare(values, named)
        return plan.run(arrays, dequantize)

    def run_into(self, outputs: Targets, /, *values: Any, **named: Any) -> Outputs:
        """A call that writes into `outputs`: a list with an array for each output, or a dict with some by name.

        Each must have its output's type and shape, and be contiguous. If the run fails, they may be partly written.
        """
        plan = self._plan
        if plan is None or (arrays := plan.as_they_are(self._inputs, values, named)) is None:
            plan, arrays = self._prepare(values, named)
        return plan.run_into(outputs, arrays)

    @property
    def inputs(self) -> tuple[Port, ...]:
        return self._inputs

    @property
    def outputs(self) -> tuple[Port, ...]:
        """For the shapes of the last call, or else those that it was loaded with."""
        return self._latest().outputs

    @property
    def signatures(self) -> list[str]:
        """Those of its file, which tenon.load can choose among. The default is the first."""
        return self._opened().signatures()

    @property
    def signature(self) -> str:
        """The one that it is, or "" if its file has none."""
        return self._opened().signature()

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

    def session(self, ties: Mapping[str, str] | None = None) -> "Session":
        """`ties` names the input that each of some outputs is in the next call, as in {"next_state": "state"}.

        Without it, a decoder's "present" outputs are tied to its "past" inputs.
        """
        return Session(self, ties)

    def __repr__(self) -> str:
        return f"<tenon.Model {self._path.name!r} of {listed(self._inputs)}>"

    def __reduce__(self) -> tuple[type["Model"], tuple[Path, Settings, bytes]]:
        return Model, (self._path, self._settings, self._core.to_bytes())

    def _leave_parents_devices(self) -> None:
        """A driver's objects can't be used after a fork, even to free them. The next call loads the model again."""
        if not set(self._settings.backends) <= set(DEFAULT_BACKENDS):
            ctypes.pythonapi.Py_IncRef(ctypes.py_object((self._core, self._plan)))
            self._parents, self._plan = self._core, None


class Session:
    """Runs a model so that its state, such as an LSTM's, lasts from each call to the next.

    Shapes may change between calls, unless that of the state would. It also keeps the outputs that are tied to inputs,
    such as a decoder's cache. Those start as zeros, and empty along an axis that grows.
    """

    def __init__(self, model: Model, ties: Mapping[str, str] | None = None) -> None:
        self._model = model
        self._core = _core.Session(model._opened()) if ties is None else _core.Session(model._opened(), dict(ties))
        self._inputs = tuple(port_of(*port) for port in self._core.inputs())
        self._tied_model = model if len(self._inputs) < len(model.inputs) else None
        self._outputs = tuple(port_of(*port) for port in self._core.outputs()) if self._tied_model else ()
        self._names = names_of(self._outputs)
        self._memory = _core.OutputMemory()

    @property
    def inputs(self) -> tuple[Port, ...]:
        """The model's that are not tied."""
        return self._inputs if self._model is self._tied_model else self._model.inputs

    @property
    def outputs(self) -> tuple[Port, ...]:
        """The model's that are not tied."""
        return self._outputs if self._model is self._tied_model else self._model.outputs

    def __call__(self, /, *values: Any, dequantize: bool = False, **named: Any) -> Outputs:
        """As a model's. A call with all of the model's inputs gives all its outputs, and leaves the tied ones alone."""
        count = len(named) + (len(values[0]) if len(values) == 1 and isinstance(values[0], Mapping) else len(values))
        if self._model is not self._tied_model or count == len(self._model.inputs):
            plan, arrays = self._model._prepare(values, named)
            return plan.run(arrays, dequantize, self._core)

        arrays = list(map(converted, self._inputs, in_order(self._inputs, values, named)))
        shapes = [shape_for(port, array.shape) for port, array in zip(self._inputs, arrays, strict=True)]
        results = zip(self._outputs, self._core.run_tied(arrays, shapes, self._memory), strict=True)
        arrays = [np.ndarray(shape, port.dtype, content) for port, (content, shape) in results]
        outputs = Outputs(map(Port.dequantize, self._outputs, arrays) if dequantize else arrays)
        outputs.__dict__ = self._names
        return outputs

    def tied(self, name: str) -> Array:
        """A copy of what the next call gets for a tied input."""
        content, shape = self._core.tied(name)
        return np.ndarray(shape, self._model.inputs[positions_of(self._model.inputs)[name]].dtype, content)

    def set_tied(self, name: str, values: Any) -> None:
        """Replaces that, as to go back to an earlier token."""
        place = positions_of(self._model.inputs).get(name)
        if place is None:
            raise ValueError(f"no input is named {name!r}; the inputs are {listed(self._model.inputs)}")
        port = self._model.inputs[place]
        array = converted(port, values)
        self._core.set_tied(self._model._opened(), place, array, shape_for(port, array.shape))

    def run_into(self, outputs: Targets, /, *values: Any, **named: Any) -> Outputs:
        """As a model's, with all of the model's inputs and outputs."""
        plan, arrays = self._model._prepare(values, named)
        return plan.run_into(outputs, arrays, self._core)

    def sharing_with(self, model: Model) -> "Session":
        """A session with the same state, for another signature of the same file."""
        other = copy.copy(self)
        other._model = model
        return other

    def reset(self) -> None:
        """The next call is as the first."""
        self._core.reset()


ALL_MODELS: weakref.WeakSet[Model] = weakref.WeakSet()


def after_fork() -> None:
    for model in ALL_MODELS:
        model._leave_parents_devices()


os.register_at_fork(after_in_child=after_fork)


def load(
    path: PathName | bytes,
    backends: str | Sequence[str] = DEFAULT_BACKENDS,
    *,
    threads: int = 0,
    shapes: Mapping[str, int | Sequence[int]] | None = None,
    backend_paths: PathName | Sequence[PathName] = (),
    options: BackendOptions | None = None,
    fusion: bool = True,
    precision: Precision = "exact",
    fp16: bool = False,
    signature: str = "",
    outputs: str | Sequence[str] | None = None,
    layer_backends: Mapping[str, str] | None = None,
) -> Model:
    """Loads a .tflite, .onnx, .armnn or .tenon file, from its path or from its content as bytes.

    Each layer goes to the first of `backends` that takes it. `threads` is for CpuAcc, and 0 means all usable cores.
    `shapes` gives sizes before the first call does, as in {"batch": 8} or {"image": (1, 3, 224, 224)}. `backend_paths`
    are folders with plugins, and `options` is as in {"GpuAcc": {"TuningLevel": 1}}. `precision` says how much accuracy
    may be traded for speed, and `fp16=True` is the same as "half". `signature` picks one of a TFLite file's.

    `outputs` names the only outputs that are needed. `layer_backends` chooses a backend of the list for single layers,
    as in {"conv1": "CpuRef", "decoder/*": "CpuAcc"}.
    """
    wanted = [outputs] if isinstance(outputs, str) else list(outputs or ())
    if outputs is not None and not wanted:
        raise ValueError("outputs= is empty; leave it out to get all outputs")
    names = [name.strip() for name in backends.split(",")] if isinstance(backends, str) else list(backends)
    sizes = {name: np.ravel(shape).tolist() for name, shape in (shapes or {}).items()}
    settings = Settings(
        folders_of(backend_paths),
        copy_of(options),
        names,
        threads,
        fusion,
        "half" if fp16 else precision,
        sizes,
        signature,
        wanted,
        dict(layer_backends or {}),
    )
    if isinstance(path, bytes | bytearray | memoryview):
        return Model(Path(), settings, bytes(path))
    return Model(Path(path).absolute(), settings)


def backends(backend_paths: PathName | Sequence[PathName] = (), options: BackendOptions | None = None) -> list[Backend]:
    """Every backend that is built in or found in those folders."""
    settings = Settings(folders_of(backend_paths), copy_of(options))
    return [Backend(*backend) for backend in _core.backends(settings.for_core())]
