"""Measures rows in turns, so that a slow spell of the machine hits both sides, and prints them as Markdown."""

import statistics
from collections.abc import Callable
from dataclasses import dataclass

Measure = Callable[[], float]

HEADER = """\
| work | ours, ms | fastest peer | its ms | times faster (least to most) |
| --- | --- | --- | --- | --- |"""


@dataclass
class Row:
    work: str
    ours: Measure
    peers: dict[str, Measure]
    # Fewer rounds for what takes seconds.
    most_rounds: int = 1000

    def measure(self, rounds: int) -> str:
        sides = [self.ours, *self.peers.values()]
        ours, *peers = zip(*([side() for side in sides] for _ in range(min(rounds, self.most_rounds))), strict=True)
        name, best = min(zip(self.peers, peers, strict=True), key=lambda peer: statistics.median(peer[1]))
        ratios = [theirs / own for theirs, own in zip(best, ours, strict=True)]
        spread = f"{short(statistics.median(ratios))} ({short(min(ratios))} to {short(max(ratios))})"
        cells = [self.work, short(statistics.median(ours)), name, short(statistics.median(best)), spread]
        return f"| {' | '.join(cells)} |"


def short(number: float) -> str:
    return f"{number:.3g}" if number < 100 else f"{number:,.0f}"


def show(rows: list[Row], rounds: int) -> None:
    print(HEADER)
    for row in rows:
        print(row.measure(rounds), flush=True)
