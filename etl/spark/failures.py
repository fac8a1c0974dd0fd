"""Spark's stack traces as messages of a line or two."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

lazy from py4j.protocol import Py4JError
lazy from pyspark.errors import PySparkException

from tagfield.core.errors import InputError, SettingsError, TagfieldError

INSTALL_JAVA = "install Java 17 or 21 (on Debian, apt install openjdk-17-jre-headless)"


class SparkError(TagfieldError):
    """Spark is not installed, or cannot start, or has given up on a job."""


# What a trace may hold, and what it means. The first that matches is reported.
_KNOWN: list[tuple[str, type[TagfieldError], str]] = [
    (r"tagfield\.[\w.]+\.(?:InputError|TooManyTags): (.+)", InputError, "{}"),
    (
        r"(\S+) is not a Parquet file",
        InputError,
        "{} is not a whole Parquet file; for the YFCC100M dump, pass --format yfcc100m",
    ),
    (r"UNABLE_TO_INFER_SCHEMA", InputError, "an input holds only empty files; write it again"),
    (
        r"Failed to merge incompatible data types (\S+ and \S+)\. ",
        InputError,
        "one column is {} in the files of one input; name each kind as its own INPUT",
    ),
    (r"UNSUPPORTED_TIME_TYPE", InputError, "Spark cannot read a column of times of day; drop it"),
    (r"Path does not exist: (.+)\. SQLSTATE", InputError, "{} does not exist; check the path"),
    (
        r"Encountered error while reading file (\S+)\. ",
        InputError,
        "cannot read {}; check that it is whole, and has the columns of the files beside it",
    ),
    (
        r'No FileSystem for scheme "(.+)"|Class org\.apache\.hadoop\.fs\.(\w+)\S+ not found',
        SparkError,
        "Spark has no connector for {} paths; add one with --conf spark.jars.packages=NAME",
    ),
    (
        r"Master must either be|Could not parse Master URL",
        SettingsError,
        "Spark does not know this master; write local[*], spark://HOST:7077, yarn or k8s://URL",
    ),
    (r"UnsupportedClassVersionError", SparkError, f"this Java is too old; {INSTALL_JAVA}"),
    (
        r"All masters are unresponsive",
        SparkError,
        "Spark's master does not answer; check --master",
    ),
    (
        r"No module named '(\w+)",
        SparkError,
        "the executors' Python lacks {}; install tagfield there, or set PYSPARK_PYTHON",
    ),
    (
        r"OutOfMemoryError|MemoryError",
        SparkError,
        "Spark ran out of memory; raise spark.executor.memory (spark.driver.memory for a local "
        "master), or use more partitions",
    ),
    (
        r"^\[Errno \d+\] Connection refused",
        SparkError,
        "Spark's Java was killed; if memory ran out, use fewer cores or more partitions",
    ),
]


@contextmanager
def plain_failures(log: IO[bytes] | None) -> Iterator[None]:
    """`log` holds Java's output, which alone has the cause when Java or Spark has stopped."""
    logging.getLogger().addFilter(_is_not_py4js)
    try:
        yield
    except (PySparkException, Py4JError, ConnectionError) as error:
        raise _explained(str(error), log) from None


def _is_not_py4js(record: logging.LogRecord) -> bool:
    """py4j gives the root logger a trace of every Ctrl-C and lost connection."""
    return "py4j" not in Path(record.pathname).parts


def _explained(trace: str, log: IO[bytes] | None) -> TagfieldError:
    logged = Path(log.name).read_text(errors="replace") if log else ""
    for text in (trace, logged):
        for pattern, kind, message in _KNOWN:
            if found := re.search(pattern, text):
                return kind(message.format(*filter(None, found.groups())))
    # The innermost cause comes last.
    cause = r"(?m)^(?:Caused by: |: |Exception in thread \S+ )?[\w.]*(?:Exception|Error): (.+)"
    causes = re.findall(cause, trace) or re.findall(cause, logged) or [trace.partition("\n")[0]]
    where = f"\nIts log is {log.name}" if log else ""
    return SparkError(f"Spark failed: {causes[-1][:300]}{where}")
