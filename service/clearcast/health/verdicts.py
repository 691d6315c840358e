"""How the published forecast stands against persistence."""

from collections.abc import Iterable
from math import sqrt
from typing import Final, Literal

from clearcast.store.power_record import ModelPowerScore
from clearcast.store.states import ClassScore, OwnerState

# The window shown first: 30 days are mostly luck, and a year is slow to show decay.
HEADLINE_DAYS: Final = 90
SIGN_TEST_Z = 2.33  # The standard normal's 99th percentile.
# Two rates are called close if they are this near, over enough days that one day moves them by less.
CLOSE_RATES, CLOSE_FROM_DAYS = 0.05, 30


def verdict(score: ClassScore) -> Literal["better", "worse", "unsure"]:
    """A one-sided sign test at 1%, on the days when just one of the two was wrong.

    It is the normal approximation with continuity correction, which PromQL can compute too.
    """
    advantage = score.only_persistence - score.only_published
    if abs(advantage) - 1 <= SIGN_TEST_Z * sqrt(score.only_persistence + score.only_published):
        return "unsure"
    return "better" if advantage > 0 else "worse"


def verdict_in_words(score: ClassScore) -> str:
    """A wide gap that fails the test is not close: it needs more days."""
    if not score.days:
        return "No scored days yet"
    if (word := verdict(score)) != "unsure":
        return f"{word.capitalize()} than persistence"
    gap = abs(score.only_persistence - score.only_published) / score.days
    return (
        "Too close to call" if score.days >= CLOSE_FROM_DAYS and gap < CLOSE_RATES else "Too few days to tell"
    )


def headline_power_score(owner: OwnerState, scores: Iterable[ModelPowerScore]) -> ModelPowerScore | None:
    """Of the first lead: persistence's, which has `published` beside it, or else the published one."""
    first = {one.model: one for one in scores if [one.lead] == owner.leads[:1] and not one.lead_minutes}
    return first.get("persistence") or first.get("published")
