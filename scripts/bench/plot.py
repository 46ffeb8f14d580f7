"""A line chart with a logarithmic vertical axis, as SVG."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from html import escape

Point = tuple[float, float]

COLOURS = ["#6b7280", "#0f766e", "#2563eb", "#c2410c", "#7e22ce"]
WIDTH, HEIGHT = 780, 400
LEFT, RIGHT, TOP, BOTTOM = 70, 540, 35, 320


@dataclass
class Chart:
    title: str
    series: Mapping[str, Sequence[Point]]
    labels: Sequence[str]  # of the first series' points


def label(x: float, y: float, words: str, more: str = 'text-anchor="middle"') -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {more}>{escape(words)}</text>'


def round_numbers(low: float, high: float) -> list[float]:
    """Those of 1, 2, 5, 10 and so on that lie between two positive numbers."""
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)))
    return [n for power in powers for digit in (1, 2, 5) if low <= (n := digit * 10**power) <= high]


def draw_chart(chart: Chart, x_title: str, y_title: str) -> Iterator[str]:
    xs, ys = zip(*(point for points in chart.series.values() for point in points), strict=True)
    margin = max(0.12 * (max(xs) - min(xs)), 0.01 * max(xs))
    x_low, x_high, y_low, y_high = min(xs) - margin, max(xs) + margin, min(ys) / 1.4, max(ys) * 1.6

    def place(x: float, y: float) -> Point:
        across = (x - x_low) / (x_high - x_low)
        up = math.log(y / y_low) / math.log(y_high / y_low)
        return round(LEFT + across * (RIGHT - LEFT), 1), round(BOTTOM - up * (BOTTOM - TOP), 1)

    for tick in round_numbers(y_low, y_high):
        y = place(x_low, tick)[1]
        yield f'<path d="M{LEFT} {y}H{RIGHT}" stroke="#e5e7eb"/>'
        yield label(LEFT - 6, y + 4, f"{tick:g}", 'text-anchor="end"')
    step = round_numbers((x_high - x_low) / 8, x_high - x_low)[0]
    for multiple in range(math.ceil(x_low / step), math.floor(x_high / step) + 1):
        yield label(place(multiple * step, y_low)[0], BOTTOM + 16, f"{multiple * step:g}")
    yield f'<path d="M{LEFT} {TOP}V{BOTTOM}H{RIGHT}" stroke="#111827" fill="none"/>'
    yield label(
        (LEFT + RIGHT) / 2, TOP - 10, chart.title, 'text-anchor="middle" font-weight="bold"'
    )
    yield label((LEFT + RIGHT) / 2, BOTTOM + 36, x_title)
    yield label(-(TOP + BOTTOM) / 2, 22, y_title, 'text-anchor="middle" transform="rotate(-90)"')
    for colour, points in zip(COLOURS, chart.series.values(), strict=False):
        placed = sorted(place(*point) for point in points)
        line = " ".join(f"{x},{y}" for x, y in placed)
        yield f'<polyline points="{line}" stroke="{colour}" stroke-width="2" fill="none"/>'
        yield from (f'<circle cx="{x}" cy="{y}" r="3.5" fill="{colour}"/>' for x, y in placed)
    for words, point in zip(chart.labels, next(iter(chart.series.values())), strict=True):
        x, y = place(*point)
        yield label(x, y - 9, words)


def draw(chart: Chart, x_title: str, y_title: str, caption: str) -> str:
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" width="{WIDTH}"'
        ' font-family="sans-serif" font-size="12">',
        f'<rect width="{WIDTH}" height="{HEIGHT}" fill="white"/>',
        label((LEFT + RIGHT) / 2, HEIGHT - 14, caption),
    ]
    for index, (colour, name) in enumerate(zip(COLOURS, chart.series, strict=False)):
        x, y = RIGHT + 20, TOP + 20 + 24 * index
        dot = f'<circle cx="{x}" cy="{y}" r="5" fill="{colour}"/>'
        parts += [dot, label(x + 10, y + 4, name, "")]
    return "\n".join([*parts, *draw_chart(chart, x_title, y_title), "</svg>\n"])
