"""Tables as people save them. This finds their layout, and pandas reads them."""

import csv
import re
import warnings
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Literal

import numpy as np
import pandas as pd

from rlexp.core.errors import RlexpError
from rlexp.core.trees import Array

Decimal = Literal[".", ","]
_SEPARATORS = "\t;, "  # on a tie the earlier wins, as the later ones also occur inside cells
GAPS = ("?", "NA", "na", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null")
NO_NUMBER = ("-", ".", "Na")  # gaps among numbers, but words like any other among categories
LAST = ""  # stands for the last column's name
_LINES_SAMPLED, _MOST_ABOVE_THE_HEADER = 1000, 20
_MOST_BYTES, _MOST_COLUMNS = 2_000_000_000, 5000
_AROUND_NUMBERS = re.compile(r"^[$€£¥]\s*|(?<=^-)[$€£¥]|\s*[$€£¥%]$|(?<=\d)[\s'](?=\d{3}\b)")
_NUMBERS = {
    mark: re.compile(
        rf"[-+]?(([1-9]\d{{0,2}}(\{other}\d{{3}})+|\d+)(\{mark}\d*)?|\{mark}\d+)([eE][-+]?\d+)?"
    )
    for mark, other in (".,", ",.")
}


def key(text: object) -> str:
    """What is compared of a name or a category: neither its case nor its spacing, nor a ".0"."""
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", " ".join(str(text).casefold().split()))


@dataclass(frozen=True)
class Table:
    path: Path
    frame: pd.DataFrame  # with NaN for what is missing
    has_header: bool = True
    decimal: Decimal | None = None  # if the table shows one
    spare: int = 0  # without a header: blank cells that end each row, and may or may not be columns

    @classmethod
    def of(cls, name: str, frame: pd.DataFrame, gaps: Collection[str] = GAPS) -> "Table":
        return cls(Path(name), _tidy(frame.reset_index(drop=True).rename(columns=str), gaps))

    def find(self, name: object) -> str | None:
        return next((column for column in self.frame if key(column) == key(name)), None)

    def numbers(self, column: str) -> Array:
        """NaN for what is missing or is no number."""
        cells = self.frame[column]
        if cells.dtype.kind in "iuf":
            return cells.to_numpy(float)
        places, texts = pd.factorize(cells)
        return np.array([*(_number(text, self.decimal or ".") for text in texts), np.nan])[places]

    def strays(self, column: str) -> Array:
        """The rows that hold something other than a finite number or a gap."""
        cells = self.frame[column]
        filled = cells.notna() & ~cells.isin(NO_NUMBER)
        return filled.to_numpy() & ~np.isfinite(self.numbers(column))


def read_table(
    path: Path,
    expected: Collection[str] = (),
    header: bool | None = None,
    decimal: Decimal | None = None,
    gaps: Collection[str] = GAPS,
    as_text: Collection[str] = (),
    usual_decimal: Decimal | None = None,
) -> Table:
    """A row that holds one of the `expected` names is the header. Without a header, columns are
    called 1, 2 and so on. Columns whose header is blank, such as row numbers, are left out.
    """
    try:
        if path.stat().st_size > _MOST_BYTES:
            raise RlexpError(f"{path} is larger than {_MOST_BYTES / 1e9:g} GB. Give fewer rows.")
        with path.open(encoding="utf-8-sig") as file:
            lines = list(islice(file, _LINES_SAMPLED))
        separator, start, names = _layout(lines, {*map(key, expected)}, header, {"", *gaps})
        rows = _split(lines[start:], separator)
        if names and rows and all(len(row) == len(names) + 1 and row[-1] for row in rows.values()):
            names = ["", *names]  # R writes no heading above its row names
        _check_widths(rows, start, names, separator)
        decimal = decimal or _decimal_mark(rows.values(), separator, usual_decimal)
        width = max(map(len, [names or [], *rows.values()]))
        if width > _MOST_COLUMNS:
            raise ValueError(f"it has over {_MOST_COLUMNS:,} columns")
        titles = names or [str(number + 1) for number in range(width)]
        kept = _columns_kept(titles, None if names else rows.values())
        texts = {key(titles[kept[-1]] if name == LAST else name) for name in as_text}
        with _data_alone(path, start, separator) as file, warnings.catch_warnings(action="ignore"):
            frame = pd.read_csv(  # it warns of a column with late text, which `_tidy` mends
                file,
                sep=r"\s+" if separator == " " else separator,
                names=range(width),
                dtype={place: str for place in kept if key(titles[place]) in texts},
                decimal=decimal or ".",
                na_values=["", *gaps],
                keep_default_na=False,
                skipinitialspace=True,
                float_precision="round_trip",
            )
    except OSError as error:
        raise RlexpError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeError:
        raise RlexpError(f"{path} is not text in UTF-8. Save it as CSV UTF-8.") from None
    except (ValueError, csv.Error) as error:
        raise RlexpError(f"Cannot read {path} as a table: {str(error).strip()}.") from None
    while not names and len(kept) < width and frame.iloc[:, len(kept) :].notna().any(axis=None):
        kept.append(len(kept))  # blank in the sample, but not further down
    frame = _tidy(frame[kept].set_axis([titles[place] for place in kept], axis=1), gaps)
    return Table(path, frame, bool(names), decimal, 0 if names else width - len(kept))


@contextmanager
def _data_alone(path: Path, start: int, separator: str) -> Iterator[IO[str]]:
    """The header and rows of separators become blank lines, so lines keep their numbers."""
    with path.open(encoding="utf-8-sig") as file, TemporaryFile("w+", encoding="utf-8") as copy:
        for number, line in enumerate(file):
            copy.write(line if number >= start and line.strip(f'{separator}" \t\n') else "\n")
        copy.seek(0)
        yield copy


def _columns_kept(titles: list[str], unheaded: Collection[list[str]] | None) -> list[int]:
    if unheaded is not None:
        return list(range(1 + max(n for row in unheaded for n, cell in enumerate(row) if cell)))
    for name, count in Counter(key(title) for title in titles if title).items():
        if count > 1:
            raise ValueError(f"it has {count} columns called {name}. Rename them")
    return [place for place, title in enumerate(titles) if title]


def _split(lines: list[str], separator: str) -> dict[int, list[str]]:
    """The cells of each row that has any, by the number of the lines up to its end."""
    if separator == " ":
        lines = [" ".join(line.split()) for line in lines]
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
    return {end: row for end, row in rows if any(row)}


def _layout(
    lines: list[str], expected: set[str], header: bool | None, gaps: set[str]
) -> tuple[str, int, list[str] | None]:
    """The separator, the lines above the data, and the header if there is one."""
    if "\0" in "".join(lines[:2]):
        raise UnicodeError
    choices = {separator: _split(lines, separator) for separator in _SEPARATORS}
    usual = {sep: Counter(map(len, rows.values())).most_common(1) for sep, rows in choices.items()}
    if not all(usual.values()):
        raise ValueError("it is empty")
    for separator, rows in choices.items():
        for end, row in islice(rows.items(), _MOST_ABOVE_THE_HEADER if header is not False else 0):
            names = [cell for cell in row if cell]
            spare = len(row) - (width := usual[separator][0][0])
            wide = (
                len(names) > 1
                and width > 1
                and (spare in (-1, 0) if separator == " " else spare >= -1)
            )
            if wide and any(key(name) in expected and not _is_number(name) for name in names):
                return separator, end, row

    separator = max(usual, key=lambda sep: usual[sep][0][1] * (usual[sep][0][0] > 1))
    width, rows = usual[separator][0][0], choices[separator]
    if separator == "," and _are_spaced_decimals(choices[" "].values()):
        separator, width, rows = " ", usual[" "][0][0], choices[" "]
    ends, above = list(rows), 0
    while len(ends) > 1 and _is_title(rows[ends[0]], width):
        above = ends.pop(0)
    first, *rest = (rows[end] for end in ends)
    if _is_header(first, rest, gaps) if header is None else header:
        return separator, ends[0], first
    return separator, above, None


def _are_spaced_decimals(rows: Collection[list[str]]) -> bool:
    last = list(rows)[len(rows) // 2 :]
    return all(len(row) > 1 and all("," not in c or _is_number(c) for c in row) for row in last)


def _is_title(row: list[str], width: int) -> bool:
    filled = [cell for cell in row if cell]
    sparse = len(row) != width or len(filled) == 1 < width
    return sparse and not all(map(_is_number, filled))


def _is_header(first: list[str], rest: list[list[str]], gaps: set[str]) -> bool:
    """It has a word above a column of numbers, or only words that no other row has."""
    if len(first) > 3 and first in ([str(n + i) for i in range(len(first))] for n in (0, 1)):
        return True
    below = [{row[i] for row in rest if i < len(row)} - gaps for i in range(len(first))]
    below = [column - {*NO_NUMBER} for column in below]
    pairs = [
        (cell, column)
        for cell, column in zip(first, below, strict=True)
        if cell not in {*gaps, *NO_NUMBER}
    ]
    numeric = [cell for cell, column in pairs if column and all(map(_is_number, column))]
    if numeric:
        return not all(map(_is_number, numeric))
    return not any(cell in column or _is_number(cell) for cell, column in pairs)


def _check_widths(
    rows: dict[int, list[str]], start: int, names: list[str] | None, separator: str
) -> None:
    width = len(names or next(iter(rows.values()), []))
    for end, row in rows.items():
        if any(row[width:]) or (separator == " " and len(row) < width):
            raise ValueError(f"line {start + end} has {len(row)} cells, where {width} belong")


def _decimal_mark(
    rows: Collection[list[str]], separator: str, usual: Decimal | None
) -> Decimal | None:
    cells = {cell for row in rows for cell in row if "," in cell or "." in cell}
    readings = {c: "".join(m for m in ".," if not np.isnan(_number(c, m))) for c in sorted(cells)}
    votes = Counter(readings.values())
    unclear = [cell for cell, marks in readings.items() if marks == ".,"]
    dotted = any("." in cell for cell in unclear)
    if separator == "," and dotted:
        return "."
    if votes[","] or votes["."]:
        return "," if votes[","] > votes["."] else "."
    if usual or not unclear:
        return usual
    if dotted and separator != ";":  # which goes with decimal commas
        return "."
    raise ValueError(
        f"the mark in {unclear[0]} could stand for decimals or for thousands. Say which is the "
        "decimal mark, or save the numbers without thousands marks"
    )


def _number(text: str, decimal: str) -> float:
    text = _AROUND_NUMBERS.sub("", text.strip().replace("\N{MINUS SIGN}", "-"))
    if not _NUMBERS[decimal].fullmatch(text):
        return np.nan
    return float(text.replace("," if decimal == "." else ".", "").replace(",", "."))


def _is_number(text: str) -> bool:
    return not (np.isnan(_number(text, ".")) and np.isnan(_number(text, ",")))


def _tidy(frame: pd.DataFrame, gaps: Collection[str]) -> pd.DataFrame:
    """Each column as numbers or as trimmed text."""
    for column in frame:
        if frame[column].dtype.kind not in "iuf":
            cells = frame[column].astype(str).str.strip()
            frame[column] = cells.mask(cells.isin(["", *gaps]) | frame[column].isna())
    return frame
