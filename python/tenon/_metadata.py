"""What a model's file says besides how to compute."""

from typing import NamedTuple


class PortMetadata(NamedTuple):
    """What the file says of one input or output. Whatever it doesn't say is empty."""

    name: str
    description: str
    content: str
    """'unknown', 'features', 'image', 'bgr_image', 'bounding_boxes' or 'audio'."""
    mean: list[float]
    deviation: list[float]
    """The real values are (x - mean) / deviation, where an image's x goes from 0 to 255."""
    labels: list[str]
    """A name for each place along the axis of classes."""
    value_labels: list[str]
    """A name for each value from 0 up."""


class Metadata(NamedTuple):
    entries: dict[str, str]
    """Such as 'name', 'description', 'author' and 'producer', and the file's own entries."""
    inputs: list[PortMetadata]
    outputs: list[PortMetadata]
    """One for each of the model's, in their order, or none if the file describes none."""
