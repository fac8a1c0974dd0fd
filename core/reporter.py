"""How long jobs tell their caller what they are doing."""


class Reporter:
    """Receives notes and progress, and ignores them. Subclass it to show them."""

    def note(self, message: str) -> None:
        """One line that is worth keeping in a log."""

    def progress(
        self, task: str, done: float, total: float | None = None, detail: str = ""
    ) -> None:
        """Where `task` stands. Call it often, from any thread; `done >= total` ends the task."""


SILENT = Reporter()
