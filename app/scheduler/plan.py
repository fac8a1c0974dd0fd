"""What a config file asks of the schedule, checked now rather than at two in the morning."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from apscheduler.triggers.base import BaseTrigger

from tagfield.config.build import BuildSettings
from tagfield.config.crawl import CrawlSettings
from tagfield.config.evaluate import EvaluateCommandSettings
from tagfield.config.file import read_config
from tagfield.config.schedule import ScheduleSettings
from tagfield.config.settings import Settings
from tagfield.core.errors import SettingsError
from tagfield.recommender.registry import Methods
from tagfield.scheduler.triggers import read_triggers


@dataclass(frozen=True)
class Plan:
    config: Path
    settings: ScheduleSettings
    triggers: dict[str, BaseTrigger]
    has_start: bool  # whether it names a seed or a search
    max_calls: int | None  # for one run of a crawl or refresh, however often it pauses


def read_plan(path: Path) -> Plan:
    tables = read_config(path)

    def checked[Model: Settings](model: type[Model], table: str, **overrides: str) -> Model:
        try:
            return model.of(**tables.get(table, {}) | overrides)
        except SettingsError as error:
            raise SettingsError(f"{path}: [{table}] {error}") from None

    settings = checked(ScheduleSettings, "schedule")
    if not settings.triggers:
        raise SettingsError(
            f'{path} schedules no job; under [schedule], write for example refresh = "0 2 * * *"'
        )
    names = ("seed", "search_tag", "search_text", "search_box", "search_group", "max_calls")
    variables = {name: os.environ.get(f"TAGFIELD_{name.upper()}") for name in names}
    crawl = checked(CrawlSettings, "crawl", **{k: value for k, value in variables.items() if value})
    checked(BuildSettings, "build")
    _check_names(checked(EvaluateCommandSettings, "evaluate"), tables.get("methods", {}))
    triggers = read_triggers(settings)
    return Plan(path.absolute(), settings, triggers, crawl.has_start, crawl.max_calls)


def _check_names(evaluate: EvaluateCommandSettings, definitions: dict[str, Any]) -> None:
    methods = Methods()
    for name, table in definitions.items():
        methods.define(name, table)
    for name in evaluate.method:
        methods.tree(name)
    evaluate.presets()
