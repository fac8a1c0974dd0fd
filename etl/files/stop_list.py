"""A file of tags to leave out."""

import re
from pathlib import Path

from tagfield.core.errors import InputError
from tagfield.etl.files.rows import excerpt
from tagfield.etl.files.tag_cells import LOOKALIKES, MARKS
from tagfield.etl.files.text import text_lines

_SEPARATORS = "".join(mark + LOOKALIKES.get(mark, "") for mark in MARKS.values())
_SEVERAL_TAGS = re.compile(rf"\w\W*?[{_SEPARATORS}]\W*\w")


def read_stop_list(path: Path) -> list[str]:
    """One tag a line. Several on a line would be cleaned into one that matches nothing."""
    tags = [line.strip() for line in text_lines(path)]
    for number, tag in enumerate(tags, 1):
        if _SEVERAL_TAGS.search(tag):
            raise InputError(
                f"{path}, line {number}: {excerpt(tag)} looks like several tags; "
                "put one on each line, without separators"
            )
    return tags
