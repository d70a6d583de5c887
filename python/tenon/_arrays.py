"""A model's inputs and outputs, and how a caller's values become the arrays that it takes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Targets: TypeAlias = Array | Sequence[Array] | Mapping[str, Array]

DTYPES = {
    "Float64": "float64",
    "Float32": "float32",
    "Float16": "float16",
    "Boolean": "bool",
    "Signed32": "int32",
    "Signed64": "int64",
    "UInt8": "uint8",
    "UInt16": "uint16",
    "UInt32": "uint32",
    "UInt64": "uint64",
    "Int8": "int8",
    "Int16": "int16",
    "QAsymmU8": "uint8",
    "QAsymmS8": "int8",
    "QSymmS8": "int8",
    "QSymmS16": "int16",
}


@dataclass(frozen=True, slots=True)
class Port:
    """An input or an output. If it has a scale it is quantized, and a real number is scale * (stored - zero_point)."""

    name: str
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    scale: float | None = None
    zero_point: int = 0
    free_axes: tuple[int, ...] = ()
    """Where an input takes any size, or an output's size follows from those."""
    alias: str = ""
    """Its name in the model's signature."""
    size_names: tuple[str, ...] = field(default=(), compare=False)
    """Empty, or a name for each axis, as in "batch" or "past+length". That of a fixed or unnamed one is empty."""
    takes_any_batch: bool = field(default=False, compare=False)
    """Whether a call may bring more along axis 0, though the file stores a batch of 1."""
    is_sized_by_run: bool = field(default=False, compare=False)
    """Whether it is an output whose shape depends on data. `shape` then has 0 for each size that only a run knows."""

    def __str__(self) -> str:
        names = self.size_names or ("",) * len(self.shape)
        sizes = (names[axis] or "?" if axis in self.free_axes else str(size) for axis, size in enumerate(self.shape))
        return f"{self.name!r} {self.dtype}[{','.join(sizes)}]"

    def quantize(self, reals: Array) -> Array:
        """As the runtime does: in float32, with halves to even, saturating, and NaN as the zero point."""
        assert self.scale is not None
        limits = np.iinfo(self.dtype)
        with np.errstate(over="ignore"):
            steps = np.nan_to_num(np.rint(reals.astype(np.float32) / np.float32(self.scale)))
        return np.asarray(np.clip(steps + self.zero_point, limits.min, limits.max), self.dtype)

    def dequantize(self, stored: Array) -> Array:
        """The real numbers of a quantized array, as float32. Any other stays as it is."""
        return stored if self.scale is None else np.asarray((stored.astype(np.float32) - self.zero_point) * self.scale)


def port_of(
    name: str,
    alias: str,
    sizes: list[int],
    free: tuple[list[int], list[str], bool, bool],
    kind: str,
    scale: float,
    zero: int,
) -> Port:
    axes, size_names, takes_any_batch, is_sized_by_run = free
    return Port(
        name=name,
        shape=tuple(sizes),
        dtype=np.dtype(DTYPES[kind]),
        scale=scale or None,
        zero_point=zero if scale else 0,
        free_axes=tuple(axes),
        alias=alias,
        size_names=tuple(size_names),
        takes_any_batch=takes_any_batch,
        is_sized_by_run=is_sized_by_run,
    )


def positions_of(ports: Sequence[Port]) -> dict[str, int]:
    """A port's own name comes before another's alias."""
    aliases = {port.alias: index for index, port in enumerate(ports) if port.alias}
    return aliases | {port.name: index for index, port in reversed(list(enumerate(ports)))}


def listed(ports: Sequence[Port]) -> str:
    return ", ".join(map(str, ports))


class Outputs(tuple[Array, ...]):
    """A run's arrays, in the model's order. They are also indexed by name."""

    positions: Mapping[str, int]
    names: tuple[str, ...]

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str) and key not in self.positions:
            raise KeyError(f"no output is named {key!r}; the names are {', '.join(map(repr, self.names))}")
        return super().__getitem__(self.positions[key] if isinstance(key, str) else key)

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and name in self.positions

    def keys(self) -> tuple[str, ...]:
        """The names, so that dict(outputs) works."""
        return self.names


def in_order(ports: Sequence[Port], values: Sequence[object], named: Mapping[str, object]) -> list[object]:
    """A value for each port. A lone mapping stands for keywords, since names need not be identifiers."""
    if len(values) == 1 and isinstance(values[0], Mapping):
        return in_order(ports, (), {**values[0], **named})
    if len(values) > len(ports):
        raise TypeError(f"{len(values)} arrays are given, but the model's inputs are {listed(ports)}")
    given = dict(enumerate(values))
    positions = positions_of(ports)
    for name, value in named.items():
        if name not in positions:
            raise TypeError(f"no input is named {name!r}; the inputs are {listed(ports)}")
        if positions[name] in given:
            raise TypeError(f"the input {name!r} is given twice")
        given[positions[name]] = value
    if missing := [port for index, port in enumerate(ports) if index not in given]:
        raise TypeError(f"no array is given for {listed(missing)}")
    return [given[index] for index in range(len(ports))]


def targets_for(ports: Sequence[Port], shapes: Sequence[Sequence[int]], given: Targets) -> list[Array]:
    """An array for each output: the caller's own, once it is checked, or a new one where a mapping has none."""
    if sized := [port for port in ports if port.is_sized_by_run]:
        raise ValueError(f"only a run knows the shape of {listed(sized)}, so call the model in place of run_into")
    if isinstance(given, Mapping):
        positions = positions_of(ports)
        if unknown := [name for name in given if name not in positions]:
            raise TypeError(f"no output is named {unknown[0]!r}; the outputs are {listed(ports)}")
        arrays = {positions[name]: array for name, array in given.items()}
    else:
        arrays = dict(enumerate([given] if isinstance(given, np.ndarray) else given))
        if len(arrays) != len(ports):
            raise TypeError(f"{len(arrays)} arrays are given to write into, but the outputs are {listed(ports)}")
    for index, array in arrays.items():
        check_target(ports[index], shapes[index], array)
    return [
        arrays[index] if index in arrays else np.empty(shapes[index], port.dtype) for index, port in enumerate(ports)
    ]


def check_target(port: Port, shape: Sequence[int], array: object) -> None:
    if not isinstance(array, np.ndarray):
        raise TypeError(f"the output {port.name!r} needs a NumPy array to write into, and not {type(array).__name__}")
    if array.dtype != port.dtype or [size for size in array.shape if size != 1] != [
        size for size in shape if size != 1
    ]:
        raise ValueError(
            f"the output {port.name!r} is {port.dtype}{list(shape)}, but its array is {array.dtype}{list(array.shape)}"
        )
    if not (array.flags.c_contiguous and array.flags.writeable):
        raise ValueError(f"the array for the output {port.name!r} must be contiguous and writable")


def converted(port: Port, value: Any) -> Array:
    """Contiguous and of the port's type. It is the caller's own memory if that is so already."""
    is_foreign = not isinstance(value, np.ndarray) and hasattr(value, "__dlpack__")
    array: Array = np.from_dlpack(value) if is_foreign else np.asarray(value)
    if array.dtype.type.__module__.startswith("ml_dtypes"):  # bfloat16, int4 and the like, which ports hold wider
        array = array.astype(np.float32)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"the input {port} needs numbers, and not {array.dtype}")
    if array.dtype.newbyteorder("=") == port.dtype:
        return np.asarray(array, port.dtype, order="C")
    if port.dtype.kind == "f":
        try:
            with np.errstate(over="raise"):
                return np.asarray(array, port.dtype, order="C")
        except FloatingPointError:
            raise ValueError(f"the input {port} is given a number that is too large for it") from None
    if port.scale is not None:
        if array.dtype.kind != "f":
            raise TypeError(
                f"the input {port} is quantized, and {array.dtype} could mean stored values or real ones: "
                f"give {port.dtype} for stored values, or floats for real ones"
            )
        return np.asarray(port.quantize(array), order="C")
    with np.errstate(invalid="ignore"):
        whole = np.asarray(array, port.dtype, order="C")
    if not np.array_equal(whole, array):
        raise ValueError(f"the input {port} can't hold {array[whole != array].flat[0]}")
    return whole


def shape_for(port: Port, shape: tuple[int, ...]) -> tuple[int, ...]:
    """The shape that an array gives a port. Sizes of 1 may differ, and one item may stand for a batch."""
    free = (*port.free_axes, 0) if port.takes_any_batch else port.free_axes
    for candidate in (shape, (1, *shape)):
        sizes = enumerate(zip(candidate, port.shape, strict=False))
        if len(candidate) == len(port.shape) and all(axis in free or a == b for axis, (a, b) in sizes):
            return candidate
    if [size for size in shape if size != 1] == [size for size in port.shape if size != 1]:
        return port.shape
    raise ValueError(f"the input {port} can't take the shape {list(shape)}")
