"""Whether a run can be relied on, by what it recorded of its readings."""

from datetime import datetime, timedelta

from loadkin.batch.archive.runs import Run
from loadkin.batch.population.completeness import ACTIVE_DAYS
from loadkin.web.display import wording as words
from loadkin.web.display.blocks import Stat, Verdict
from loadkin.web.sections.tables import share_set_aside
from loadkin.web.views.runs import days_of

# Beyond these, a forecast is shown as doubtful. docs/dashboard.md lists them.
_OLDEST_DATA = timedelta(hours=48)
_LEAST_REPORTED, _MOST_SILENT, _MOST_SET_ASIDE = 0.8, 0.05, 0.01
_UNSOUND = (
    "It is far outside anything that {} has done, or the register seems wrong for its meters. "
    "The run's notes say which."
)


def verdict(
    run: Run, *, sound: bool, now: datetime | None = None, overtaken: bool = False, day: int | None = None
) -> Verdict:
    """`sound` is that of the series on show. With `now`, the run is offered as the forecast to act on.

    It is `overtaken` if the readings have passed its end. `day` is given if only that day is on show.
    """
    start = run.start if day is None else max(run.start, run.clock.midnight(day))
    doubts, facts = _doubts(run), _facts(run, now, start)
    if not (run.trust.sound and sound):
        why = _UNSOUND.format("this series" if run.trust.sound else "the total")
        return Verdict("bad", "Do not rely on this forecast", [why, *doubts], facts)
    if now and (overtaken or now >= run.clock.time(run.clock.midnight(days_of(run).stop))):
        ended = "The readings have passed its end" if overtaken else "Its time has passed"
        reasons = [f"{ended}, and this line has no later one.", *doubts]
        return Verdict("doubtful", "This forecast is out of date", reasons, facts)
    if doubts:
        return Verdict("doubtful", "Use this forecast with care", doubts, facts)
    if run.trust.reported_share is None:
        reasons = ["It is from before the state of the readings was recorded."]
        return Verdict("doubtful", "It is not known how good this forecast's readings were", reasons, facts)
    return Verdict("good", "This forecast rests on sound readings", [], facts)


def _lead_time(run: Run, start: int) -> timedelta:
    return run.clock.time(start) - run.clock.time(run.trust.data_until)


def _doubts(run: Run) -> list[str]:
    trust, doubts = run.trust, []
    if (lead := _lead_time(run, run.start)) > _OLDEST_DATA:
        doubts.append(f"Its readings end {words.duration(lead)} before it begins.")
    if trust.reported_share is not None and trust.reported_share < _LEAST_REPORTED:
        doubts.append(f"Only {words.percent(trust.reported_share, 0)} of the meters had reported.")
    if (trust.silent_share or 0) > _MOST_SILENT:
        doubts.append(f"{words.percent(trust.silent_share, 0)} of the load is for meters that were silent.")
    if (share := sum(trust.set_aside.values())) > _MOST_SET_ASIDE:
        doubts.append(f"{words.percent(share)} of the recent energy was set aside.")
    if run.model != run.settings["model"]:
        doubts.append(f"The {run.model} model had to stand in for the {run.settings['model']} model.")
    return doubts


def _facts(run: Run, now: datetime | None, start: int) -> list[Stat]:
    trust, clock = run.trust, run.clock
    until = words.local_time(clock.time(trust.data_until), clock)
    lead = _lead_time(run, start)
    age = Stat("Readings up to", until, f"{words.duration(lead) if lead else 'just'} before it begins")
    if now:
        age = Stat("Age of its data", words.duration(trust.age(clock, now)), f"up to {until}")
    set_aside = (
        words.UNKNOWN if trust.reported_share is None else share_set_aside(sum(trust.set_aside.values()))
    )
    return [
        age,
        Stat("Meters reported", words.percent(trust.reported_share), "up to that time"),
        Stat("Set aside", set_aside, f"of {ACTIVE_DAYS} days' energy"),
    ]
