"""Small line charts for the manual, side by side in one SVG file. The x axis is logarithmic."""
import math
from collections import defaultdict

WIDTH, HEIGHT = 320, 250
LEFT, RIGHT, TOP, BOTTOM = 48, 296, 52, 205
STYLES = [("#0072b2", "none"), ("#d55e00", "6 3")]


class Panel:
    def __init__(self, title, x_title):
        self.title, self.x_title = title, x_title
        self.series = defaultdict(list)

    def add(self, name, x, y):
        self.series[name].append((x, y))

    def draw(self):
        xs, ys = zip(*(point for points in self.series.values() for point in points))
        magnitude = 10 ** math.floor(math.log10(max(ys) / 5))
        step = next(magnitude * m for m in (1, 2, 5, 10) if magnitude * m * 5 >= max(ys))
        steps = math.ceil(max(ys) / step)

        def place(x, y):
            return (round(LEFT + (RIGHT - LEFT) * math.log(x) / math.log(max(*xs, 2))),
                    round(BOTTOM - (BOTTOM - TOP) * y / (step * steps)))

        yield f'<text x="10" y="18" font-weight="bold">{self.title}</text>'
        yield f'<text x="{(LEFT + RIGHT) // 2}" y="240" text-anchor="middle">{self.x_title}</text>'
        for value in (step * tick for tick in range(steps + 1)):
            y = place(1, value)[1]
            yield f'<path d="M{LEFT} {y}H{RIGHT}" stroke="#ddd"/>'
            yield f'<text x="{LEFT - 8}" y="{y + 4}" text-anchor="end">{value:g}</text>'
        for x in sorted({x for x in xs if len(set(xs)) < 4 or math.log10(x).is_integer()}):
            yield f'<text x="{place(x, 0)[0]}" y="222" text-anchor="middle">{x:,}</text>'
        for number, (name, points) in enumerate(self.series.items()):
            colour, dashes = STYLES[number]
            path = " ".join("{},{}".format(*place(*point)) for point in points)
            yield (f'<path d="M{10 + 145 * number} 33h22M{path}" fill="none" stroke="{colour}" '
                   f'stroke-width="2" stroke-dasharray="{dashes}"/>')
            yield f'<text x="{38 + 145 * number}" y="37">{name}</text>'
            for point in points:
                yield '<circle cx="{}" cy="{}" r="3" fill="{}"/>'.format(*place(*point), colour)


def write_chart(path, panels):
    lines = [f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH * len(panels)}" '
             f'height="{HEIGHT}" font-family="sans-serif" font-size="11">',
             '<rect width="100%" height="100%" fill="white"/>']
    for number, panel in enumerate(panels):
        lines += [f'<g transform="translate({WIDTH * number})">', *panel.draw(), "</g>"]
    path.write_text("\n".join([*lines, "</svg>", ""]))
