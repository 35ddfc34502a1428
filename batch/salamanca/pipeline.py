"""The whole method, kept fresh: search rarely, refit often."""

import zlib
from collections.abc import Collection
from concurrent.futures import Executor
from datetime import date, timedelta

from tapshift.batch.salamanca import screening
from tapshift.batch.salamanca.drift import drift
from tapshift.batch.salamanca.fitted import Fit
from tapshift.batch.salamanca.panel import WEEK_DAYS, Panel
from tapshift.batch.salamanca.records import Runner, blank_model
from tapshift.batch.salamanca.survey import DEFAULTS, Survey, advance, survey
from tapshift.errors import NotEnoughDataError
from tapshift.execution import INLINE, Progress, no_progress
from tapshift.grid import Grid
from tapshift.settings.clusters import ClusterSettings

_PAPER_TRAINING_DAYS = 5


def fit(
    history: Grid,
    settings: ClusterSettings = DEFAULTS,
    previous: Fit | None = None,
    *,
    only: Collection[int] | None = None,
    executor: Executor = INLINE,
    progress: Progress = no_progress,
) -> Fit:
    """Cluster the stops, map them, and forecast the representatives from the last whole day.

    With `previous`, only the new or amended days are worked on, unless a search is called for.
    One that has seen later days than `history` is ignored. `only` limits a search's models to
    those clusters.
    """
    runner = Runner(settings.alone(), executor, progress)
    if previous is None or previous.survey.minutes != history.minutes:
        return _search(history, runner, only, "first fit", None)
    panel = previous.survey.panel(history)
    if panel.days and panel.days[-1] < previous.last_day:
        return _search(history, runner, only, "first fit", None)
    reason = _reason_to_search(previous, panel, runner.settings)
    if reason is None:
        refreshed = refit(previous, panel, runner)
        drifted = None if refreshed is previous else drift(refreshed, panel)
        if drifted is None:
            return refreshed
        reason = f"drift in {drifted}"
    return _search(history, runner, only, reason, previous.survey)


def refit(previous: Fit, panel: Panel, runner: Runner) -> Fit:
    """Bring the same clusters and models up to the panel's last day.

    Every refit starts from what the search found, never from the refit before. So the result
    is the same whether days came one at a time, all at once, or were amended on the way.
    """
    since = _first_change(previous, panel)
    if since is None:
        return previous
    # The stand-ins for unknown counts move a little with each new day, however old they are.
    since = max(since, previous.searched_on + timedelta(days=1))
    changes = {
        "survey": advance(previous.survey, panel),
        "records": runner.extend(previous.records, panel, since),
        "seen": panel.fingerprints(),
    }
    return previous.model_copy(update=changes)


def _first_change(previous: Fit, panel: Panel) -> date | None:
    """The first day that is new, amended or gone. The history's oldest week bears on nothing."""
    now = panel.fingerprints()
    oldest = max(panel.days[0], panel.days[-1] - timedelta(days=panel.spans.history - WEEK_DAYS))
    days = (day for day in now.keys() | previous.seen.keys() if day >= oldest)
    return min((day for day in days if now.get(day) != previous.seen.get(day)), default=None)


def _reason_to_search(previous: Fit, panel: Panel, settings: ClusterSettings) -> str | None:
    if settings != previous.settings:
        return "the settings changed"
    window = panel.window()
    if not window.days or window.days[-1] >= previous.search_due:
        return "the last search had reached its age"
    if window.days[0] > previous.last_day:
        return "the counts resumed after a long gap"
    changed = _first_change(previous, panel)
    if changed is None:
        return None
    if changed <= max(previous.searched_on, panel.days[0]):
        return f"the counts of {changed} were amended"
    odd = screening.oddities(window)
    for cluster in previous.survey.clustering.clusters:
        stop = cluster.representative
        if stop in odd or stop not in window.columns or not window.counts_at(stop).any():
            return f"the representative of cluster {cluster.id} can no longer serve"
    return None


def _search(
    history: Grid,
    runner: Runner,
    only: Collection[int] | None,
    reason: str,
    previous: Survey | None,
) -> Fit:
    surveyed = survey(history, runner.settings, previous)
    panel = surveyed.panel(history)
    blanks = {
        cluster.id: blank_model(cluster.representative)
        for cluster in surveyed.clustering.clusters
        if only is None or cluster.id in only
    }
    return Fit(
        settings=runner.settings,
        survey=surveyed,
        records=runner.extend(blanks, panel, _first_scored_day(panel)),
        seen=panel.fingerprints(),
        search_id=zlib.crc32(repr((panel.fingerprints(), runner.settings)).encode()),
        searched_because=reason,
        search_due=panel.days[-1] + timedelta(days=_days_to_next_search(panel, runner.settings)),
    )


def _first_scored_day(panel: Panel) -> date:
    spans, days = panel.spans, len(panel.days)
    if days <= spans.fewest_to_train:
        raise NotEnoughDataError(
            f"the paper's models need {spans.fewest_to_train + 1} whole days of counts, "
            f"and there are {days}: load more days"
        )
    spare = days - max(_PAPER_TRAINING_DAYS, spans.fewest_to_train)
    return panel.days[-min(spans.scored, max(spare, 1))]


def _days_to_next_search(panel: Panel, settings: ClusterSettings) -> int:
    """Sooner while the history is short, since each new week then changes what can be fitted."""
    if len(panel.days) < settings.training_days * panel.spans.season:
        return min(settings.search_every_days, len(panel.days), WEEK_DAYS)
    return settings.search_every_days
