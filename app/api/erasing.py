"""Taking withdrawn users and photos out of the index, the store's free space and its log."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from tagfield.core.errors import StoreError
from tagfield.core.outputs import remove_dead_drafts
from tagfield.core.reporter import Reporter
from tagfield.db.database import Database
from tagfield.db.removals import erasure_is_due, mark_erased, predates, removals
from tagfield.db.rewriting import run_interruptibly
from tagfield.db.snapshot import remove_partial_copies
from tagfield.db.stages import MODEL_PREFIX, discard_stages, finished_stages
lazy from tagfield.pipeline.build import bring_up_to_date


@contextmanager
def build_lock(db: Database, reporter: Reporter) -> Iterator[None]:
    """A build that had read the withdrawn rows would otherwise write them back."""
    with ExitStack() as held:
        try:
            held.enter_context(db.only_one("build"))
        except StoreError:
            reporter.note("Waiting for a build or evaluation to finish.")
            held.enter_context(db.only_one("build", wait=True))
        yield


def erase_if_due(db: Database, reporter: Reporter) -> None:
    if erasure_is_due(db):
        with build_lock(db, reporter):
            if erasure_is_due(db):
                erase(db, reporter)


def erase(db: Database, reporter: Reporter) -> None:
    """Hold the build lock. If it is killed, the marks stay, and the next call does it all."""
    removed = removals(db)
    try:
        # Each old stage answers queries until its replacement is published.
        if steps := [n for n in _suspect_stages(db, removed) if not n.startswith(MODEL_PREFIX)]:
            reporter.note("Building again, without what was removed.")
            bring_up_to_date(db, steps, reporter)
    except Exception as error:  # whatever stops a build must not keep the data
        reporter.note(f"The build failed, so `tagfield build` must restore it: {error}")
    finally:
        resisting = discard_stages(db, _suspect_stages(db, removed))
    reporter.note("Rewriting the store, so that no deleted bytes remain.")
    # `secure_delete` is not enough: pages keep stale copies of rows that once moved elsewhere.
    with db.write_lock():
        run_interruptibly(db, "VACUUM")
    with db.only_one("snapshot", wait=True):
        remove_partial_copies(db, db.path.parent)
    remove_dead_drafts(db.path.parent)
    if not db.checkpoint():
        reporter.note("Waiting for another program to finish reading the store.")
        while not db.checkpoint():
            time.sleep(1)  # each try holds up writers, so let them in
    if resisting:
        raise StoreError(
            f"cannot clear {resisting[0]}, where the index still holds what was removed; "
            "delete it or get the right to, then run the command again"
        )
    mark_erased(db, removed)


def _suspect_stages(db: Database, removed: dict[str, int]) -> list[str]:
    return [name for name, stage in finished_stages(db).items() if predates(stage.inputs, removed)]
