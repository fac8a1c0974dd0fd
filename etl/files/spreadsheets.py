"""Keeping text from being run as a formula when a spreadsheet opens a CSV file."""

from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from tagfield.etl.files.rows import mend_where

# Text that already has apostrophes before such a start gains one too, so the step can be undone.
_FORMULA = r"'*(?:\s*[=+\-@]|[\t\r\n])"


def guard_formulas(texts: pa.Array) -> pa.Array:
    """Put an apostrophe before each text that starts like a formula."""
    is_formula = pc.match_substring_regex(texts, f"^{_FORMULA}").fill_null(False)
    guard = partial(pc.binary_replace_slice, start=0, stop=0, replacement="'")
    return mend_where(is_formula, texts, guard)


def unguard_formulas(texts: pa.Array) -> pa.Array:
    unguard = partial(pc.replace_substring_regex, pattern=f"^'({_FORMULA})", replacement=r"\1")
    return mend_where(pc.starts_with(texts, "'"), texts, unguard)
