"""Keeping text from being run as a formula when a spreadsheet opens a CSV file."""

from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from tagfield.etl.files.rows import mend_where

# Text that already has apostrophes before such a start gains one too, so the step can be undone.
_FORMULA = r"'*(?:\s*[=+\-@]|[\t\r\n])"


def guard_formulas(texts: pa.Array) -> pa.Array:
    """Put an apostrophe before each text that starts like a formula."""
    guard = partial(pc.replace_substring_regex, pattern=f"^({_FORMULA})", replacement=r"'\1")
    # Testing the first byte spares nearly every text the regular expression.
    firsts = pc.binary_slice(texts.cast(pa.binary()), 0, 1)
    return mend_where(pc.is_in(firsts, pa.array(map(str.encode, "'=+-@ \t\r\n\f"))), texts, guard)


def unguard_formulas(texts: pa.Array) -> pa.Array:
    unguard = partial(pc.replace_substring_regex, pattern=f"^'({_FORMULA})", replacement=r"\1")
    return mend_where(pc.starts_with(texts, "'"), texts, unguard)
