"""The screens under fixtures/screens. A sample's first line names the rules that must count on it, or `none`."""

from dataclasses import dataclass
from pathlib import Path

from triggers.blocks import cells
from triggers.view import Screen

FIXTURES = Path(__file__).parents[2] / "fixtures"


@dataclass(frozen=True)
class Sample:
    profile: str
    name: str
    rules: frozenset
    screen: Screen


def load(path):
    header, *rows = path.read_text(encoding="utf-8").split("\n")
    words = header.removeprefix("expect:").replace(",", " ").split()
    screen = Screen(rows, max(map(cells, rows)), alternate="(alternate)" in words)
    return Sample(path.parent.name, path.stem, frozenset(words) - {"none", "(alternate)"}, screen)


SAMPLES = [load(path) for path in sorted(FIXTURES.glob("screens/*/*.txt"))]
