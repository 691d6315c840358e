"""All that is said of a backtest, in a terminal and in a report."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date, time
from functools import cached_property

import pandas as pd

from clearcast.config import Config
from clearcast.forecasting.walk import Plan
from clearcast.study import backtest_notes, power_summary, standings, summary
from clearcast.study.backtest import Outcome
from clearcast.study.backtest_plan import Start
from clearcast.study.backtest_tables import COLUMNS
from clearcast.study.layout import MOST_LISTED, LeadKey, Sheet, as_text
from clearcast.study.power_summary import Subject
from clearcast.study.standings import Standing
from clearcast.tables import concat_stations

ALWAYS_SCORED = ("published", *summary.REFERENCES)
VERDICTS_HEADING = """\
Published beside each reference, on just the days that both have. Skill is the
share of the reference's loss that is avoided; luck may explain one whose
interval holds zero."""


@dataclass(frozen=True)
class Results:
    """Each part is worked out when it is first asked for."""

    config: Config
    outcome: Outcome
    start: Start
    plan: Plan
    models: Sequence[str]  # Those that were asked for.
    command_from: Callable[[date], str]  # The command that would score from another day.

    @cached_property
    def forecasts(self) -> pd.DataFrame:
        """The `class_rows` of the models that were asked for, and of ALWAYS_SCORED."""
        table = concat_stations(self.outcome.forecasts).reindex(columns=[*COLUMNS, "clear_sky_wh_m2"])
        return table[table["model"].isin([*self.models, *ALWAYS_SCORED])]

    @cached_property
    def requests(self) -> pd.DataFrame:
        return concat_stations(self.outcome.requests)

    @cached_property
    def scored_days(self) -> pd.DataFrame:
        return summary.scored_days(self.forecasts)

    @cached_property
    def class_sheets(self) -> list[Sheet]:
        return summary.class_sheets(self.scored_days) if len(self.scored_days) else []

    @cached_property
    def power_subjects(self) -> list[Subject]:
        return power_summary.subjects_of(self.config, self.outcome.power)

    @cached_property
    def _power_sums(self) -> pd.DataFrame:
        return power_summary.daily_power_sums(self.outcome.power)

    @cached_property
    def _power_scores(self) -> pd.DataFrame:
        return power_summary.scores_by_owner(self.outcome.power, self._power_sums)

    @property
    def anything_scored(self) -> bool:
        return bool(len(self.scored_days) or self.power_subjects)

    @cached_property
    def standings(self) -> list[Standing]:
        """Power comes first, and each subject's leads from the shortest on."""
        by_subject = [standings.power_standings(one, self._power_sums) for one in self.power_subjects]
        by_subject.append(standings.class_standings(self.scored_days))
        return [one for some in by_subject for one in sorted(some, key=lambda one: self.lead_order(one.lead))]

    def lead_order(self, lead: LeadKey) -> tuple[int, int, int]:
        """Whole days first, by the time from the slot to its day; then updates."""
        at = next((slot.at for slot in self.config.slots if slot.name == lead.slot), time())
        return lead.lead_minutes, lead.days_ahead, -at.hour

    @cached_property
    def notes(self) -> list[str]:
        """Failures first."""
        outcome = self.outcome
        cautions = backtest_notes.cautions(self.requests) if len(self.requests) else []
        left_out = backtest_notes.omissions(self.config, outcome, self.start, self.command_from)
        return [*outcome.failures, *outcome.notes, *cautions, *left_out]

    @cached_property
    def guidance_account(self) -> list[str]:
        if not any(station.guidance for station in self.config.stations):
            return ["Guidance is not scored, since no station has `guidance`."] * ("guidance" in self.models)
        return backtest_notes.guidance_account(self.requests) if len(self.requests) else []

    @cached_property
    def power_sheets(self) -> list[Sheet]:
        return (
            power_summary.power_sheets(self.power_subjects, self._power_scores) if self.power_subjects else []
        )

    @cached_property
    def plant_sheets(self) -> list[Sheet]:
        return (
            power_summary.plant_sheets(self.power_subjects, self._power_scores) if self.power_subjects else []
        )

    def as_text(self) -> str:
        """The verdicts come last, where a terminal leaves them in view."""
        few_plants = len(self.outcome.power) <= MOST_LISTED
        sheets = [*self.class_sheets, *self.power_sheets, *(self.plant_sheets if few_plants else ())]
        verdicts = [standings.verdict_sheet(topic) for topic in standings.by_topic(self.standings)]
        paragraphs = [
            *map(as_text, sheets),
            "" if few_plants or not self.plant_sheets else "For each plant's scores, add --report FILE.html",
            VERDICTS_HEADING,
            *(as_text(sheet) for sheet in verdicts if sheet.rows),
            "\n".join(self.guidance_account),
        ]
        return "\n\n".join(filter(None, paragraphs))
