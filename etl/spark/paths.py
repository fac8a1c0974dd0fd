"""Paths on any file system that Spark can reach."""

import re
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

lazy from pyspark.sql import DataFrame, SparkSession

from tagfield.core.errors import SettingsError
from tagfield.etl.spark.failures import SparkError


def _located(session: SparkSession, path: str) -> tuple[Any, Any]:
    """Hadoop's file system for a path, and its form of the path."""
    located = session._jvm.org.apache.hadoop.fs.Path(path)
    return located.getFileSystem(session._jsparkSession.sessionState().newHadoopConf()), located


def as_pattern(session: SparkSession, path: str) -> str:
    """Spark reads every path as a pattern, so one that exists has its wildcards escaped."""
    system, located = _located(session, path)
    if system.exists(located):
        return "".join(f"\\{c}" if c in "{}[]*?\\" else c for c in path)
    return path


def size_of(files: DataFrame) -> int:
    """The bytes in the files that a frame reads, which Spark has already listed."""
    return int(str(files._jdf.queryExecution().analyzed().stats().sizeInBytes()))


def change_suffixes(session: SparkSession, folder: str, old: str, new: str) -> None:
    """Also removes empty files: Spark's first task leaves one if it has nothing to write."""
    system, located = _located(session, folder)
    for file in system.listStatus(located):
        path = file.getPath()
        if (name := path.getName()).endswith(old):
            if not file.getLen():
                system.delete(path, False)
            elif not system.rename(path, located.suffix(f"/{name.removesuffix(old)}{new}")):
                raise SparkError(f"cannot rename {name} in {folder}; check its permissions")


@contextmanager
def drafted(session: SparkSession, out: str, names: Sequence[str]) -> Iterator[str]:
    """A hidden folder in `out`, whose `names` move up into `out` once all are written."""
    system, folder = _located(session, out)
    draft = folder.suffix(f"/_unfinished-{secrets.token_hex(4)}")

    def refuse_to_overwrite() -> None:
        for name in names:
            if system.exists(folder.suffix(f"/{name}")):
                raise SparkError(f"{out} already holds {name}; remove it, or choose another -o")

    if system.isFile(folder):
        raise SettingsError(f"{out} is a file; give -o a folder")
    refuse_to_overwrite()
    is_new = not system.exists(folder)
    if not system.mkdirs(draft):
        raise SparkError(f"cannot write in {out}; check the path and its permissions")
    try:
        yield draft.toString()
        refuse_to_overwrite()
        for name in names:
            if not system.rename(draft.suffix(f"/{name}"), folder.suffix(f"/{name}")):
                raise SparkError(f"cannot move {name} into {out}; check its permissions")
        for file in system.listStatus(folder):  # no other run can finish now
            if re.fullmatch("_unfinished-[0-9a-f]{8}", file.getPath().getName()):
                system.delete(file.getPath(), True)
    finally:
        session.interruptAll()  # after Ctrl-C, a job would go on writing
        system.delete(draft, True)
        if is_new and not len(system.listStatus(folder)):
            system.delete(folder, False)
