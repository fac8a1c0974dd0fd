"""Running an experiment's file from Python."""

import os
from collections.abc import Iterable

from tagfield.api.store import plain_errors
from tagfield.config.experiment import FolderSettings
from tagfield.core.errors import as_path
from tagfield.core.reporter import SILENT, Reporter
lazy from tagfield.evaluation.experiment import Experiment
lazy from tagfield.pipeline.experiment import run_experiment

type PathLike = str | os.PathLike[str]


@plain_errors()
def experiment(
    file: PathLike,
    *,
    data: PathLike | None = None,
    stores: PathLike | None = None,
    only: str | Iterable[str] = (),
    reporter: Reporter = SILENT,
) -> Experiment:
    """Run or resume the experiment that a TOML file describes.

    Args:
        data: Where the file's paths start. By default, the file's folder.
        stores: Where to keep the stores that it makes. By default, the current folder.
        only: The names of the stores to run on. By default, all.
    """
    folders = FolderSettings.of(data=data, stores=stores, only=only)
    return run_experiment(as_path(file), folders, reporter)
