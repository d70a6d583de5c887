"""Draws the speed-ups of a table from bench.models as bars: python -m bench.chart < TABLE > CHART.svg"""

import html
import re
import sys

ROW = 20
LEFT = 220
UNIT = 130  # the length of a ratio of 1
LONGEST = 3


def main() -> None:
    table = sys.stdin.read()
    rows = re.findall(r"^\| (.+?) \|.*\| ([\d.]+) \|$", table, re.MULTILINE)
    width, height = LEFT + UNIT * LONGEST + 60, ROW * (len(rows) + 2)
    print(f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" font-family="sans-serif"')
    print('font-size="12"><rect width="100%" height="100%" fill="white"/>')
    print(f'<text x="8" y="16">Speed-up over the fastest peer. {html.escape(table.partition(";")[0])}</text>')
    for index, (name, ratio) in enumerate(rows, 1):
        top, length = ROW * index + 8, round(UNIT * min(float(ratio), LONGEST))
        print(f'<text x="{LEFT - 8}" y="{top + 12}" text-anchor="end">{html.escape(name)}</text>')
        print(f'<rect x="{LEFT}" y="{top}" width="{length}" height="{ROW - 4}" fill="#3b7dbd"/>')
        print(f'<text x="{LEFT + length + 6}" y="{top + 12}">{ratio}</text>')
    print(f'<path d="M{LEFT + UNIT} {ROW + 4}V{height - 12}" stroke="black" stroke-dasharray="3"/></svg>')


if __name__ == "__main__":
    main()
