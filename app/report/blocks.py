"""What a report is made of. The template knows how to show each kind of block."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from matplotlib.axes import Axes

from tagfield.evaluation.tables import Table

type Draw = Callable[[Axes], None]
# Inches, for charts that go three and two to a row. On a phone, all have a third's width.
THIRD, HALF = (3.1, 2.2), (4.4, 2.7)


@dataclass(frozen=True)
class Chart:
    name: str  # of its file
    title: str
    caption: str
    draw: Draw
    size: tuple[float, float] = HALF
    numbers: Table | None = None
    texts: Sequence[str] = ()  # users' text in it, which may need other fonts
    narrow_height: float | None = None  # if it differs at a third's width


@dataclass(frozen=True)
class Facts:
    title: str
    facts: dict[str, str]


@dataclass(frozen=True)
class Gap:
    """In place of what has no data. A command in `text` stands between backticks."""

    title: str
    text: str


type Block = Chart | Table | Facts | Gap


@dataclass(frozen=True)
class Row:
    blocks: Sequence[Block]
    columns: int = 2
    heading: str = ""
    folded: bool = False


@dataclass(frozen=True)
class Section:
    anchor: str
    title: str
    lead: str
    rows: list[Row]
    warnings: Sequence[str] = ()
    headlines: dict[str, str] = field(default_factory=dict)  # for the top of the page

    @property
    def charts(self) -> list[Chart]:
        return [block for row in self.rows for block in row.blocks if isinstance(block, Chart)]


def as_datetime(seconds: float) -> datetime:
    return datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=seconds)


def day(seconds: float) -> str:
    return as_datetime(seconds).date().isoformat()


def moment(seconds: float) -> str:
    return f"{as_datetime(seconds):%Y-%m-%d %H:%M} UTC"
