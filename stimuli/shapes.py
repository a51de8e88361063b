"""Polygon outlines, as lists of vertices in the window's units."""

import math
from dataclasses import dataclass

Point = tuple[float, float]
Outline = list[Point]

_CIRCLE_VERTEX_COUNT = 40
_CORNER_SEGMENT_COUNT = 6
# The vertex count and the inner radius ratio of each emblem.
_EMBLEMS = [(40, 1.0), (3, 1.0), (4, 1.0), (10, 0.45), (6, 1.0), (8, 0.4)]


@dataclass(frozen=True)
class Area:
    """A rectangle, given by its center and its size."""

    x: float
    y: float
    width: float
    height: float

    def __contains__(self, point: Point) -> bool:
        x, y = point
        return abs(x - self.x) <= self.width / 2 and abs(y - self.y) <= self.height / 2

    def make_outline(self, margin: float = 0.0) -> Outline:
        """Return a rounded rectangle that is larger by `margin` on each side."""
        width = self.width + 2 * margin
        height = self.height + 2 * margin
        return make_rectangle(self.x, self.y, width, height, 0.02 + margin)


def compute_row_centers(item_count: int, spacing: float) -> list[float]:
    """Return the x coordinates of `item_count` items in a row that is centered on 0."""
    return [(index - (item_count - 1) / 2) * spacing for index in range(item_count)]


def make_polygon(
    x: float,
    y: float,
    radius: float,
    vertex_count: int = _CIRCLE_VERTEX_COUNT,
    inner_ratio: float = 1,
) -> Outline:
    """Return a regular polygon with a vertex at the top; by default, it approximates a circle.

    Every second vertex is at `inner_ratio` times `radius`, so a ratio below 1 gives a star.
    """
    vertices = []
    for vertex_index in range(vertex_count):
        angle = 2 * math.pi * vertex_index / vertex_count
        distance = radius * inner_ratio if vertex_index % 2 else radius
        vertices.append((x + distance * math.sin(angle), y + distance * math.cos(angle)))
    return vertices


def make_rectangle(
    x: float, y: float, width: float, height: float, corner_radius: float = 0.012
) -> Outline:
    """Return a rectangle with rounded corners, centered on (`x`, `y`)."""
    radius = min(corner_radius, width / 2.01, height / 2.01)
    vertices = []
    for quadrant, (x_sign, y_sign) in enumerate([(1, 1), (-1, 1), (-1, -1), (1, -1)]):
        corner_x = x + x_sign * (width / 2 - radius)
        corner_y = y + y_sign * (height / 2 - radius)
        for step in range(_CORNER_SEGMENT_COUNT + 1):
            angle = math.pi / 2 * (quadrant + step / _CORNER_SEGMENT_COUNT)
            vertex = (corner_x + radius * math.cos(angle), corner_y + radius * math.sin(angle))
            vertices.append(vertex)
    return vertices


def make_emblem(index: int, x: float, y: float, radius: float) -> Outline:
    """Return a shape that identifies option `index` independently of its colour."""
    vertex_count, inner_ratio = _EMBLEMS[index % len(_EMBLEMS)]
    return make_polygon(x, y, radius, vertex_count, inner_ratio)


def make_cross(
    x: float, y: float, radius: float, half_thickness: float, rotation: float = 0
) -> Outline:
    """Return a plus sign, rotated counterclockwise by `rotation` radians."""
    arm_vertices = [
        (half_thickness, half_thickness),
        (radius, half_thickness),
        (radius, -half_thickness),
    ]
    vertices = []
    for quadrant in range(4):
        angle = rotation - quadrant * math.pi / 2
        sine = math.sin(angle)
        cosine = math.cos(angle)
        for arm_x, arm_y in arm_vertices:
            vertices.append((x + arm_x * cosine - arm_y * sine, y + arm_x * sine + arm_y * cosine))
    return vertices
