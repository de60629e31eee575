"""Compares libduering's calendars with croniter and zoneinfo: calendars.py LIBRARY [SEED] [COUNT].

croniter reads the fields and finds the times of day. zoneinfo then places each in UTC, by the
daylight-saving rules of docs/calendars.md.
"""

import ctypes
import random
import sys
from datetime import datetime, timedelta, timezone
from zoneinfo import ZoneInfo, available_timezones

from croniter import croniter

FIRINGS = 6
BILLION = 10**9
HOUR = 3600
DAY = 24 * HOUR
MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()
WEEKDAYS = "sun mon tue wed thu fri sat".split()
MARKETS = ["America/New_York", "Europe/London", "Australia/Sydney", "America/Sao_Paulo"]


def random_field(rng, low, high, names=(), stars=True):
    def spell(value):
        return names[value - low] if names and rng.random() < 0.4 else str(value)

    def item():
        first, last = sorted(rng.sample(range(low, high + 1), 2))
        return rng.choice(
            [spell(first), spell(last), f"{spell(first)}-{spell(last)}", f"{first}-{last}/{rng.randint(2, 5)}"]
        )

    if stars and rng.random() < 0.25:
        return rng.choice(["*", f"*/{rng.randint(2, high // 2)}"])
    return ",".join(item() for _ in range(rng.randint(1, 3)))


def random_schedule(rng, near_change):
    """Returns the six fields, seconds first."""
    dated = not near_change
    return [
        random_field(rng, 0, 59, stars=False) if dated and rng.random() < 0.3 else "0",
        random_field(rng, 0, 59),
        random_field(rng, 0, 23) if dated else rng.choice(["0", "1", "2", "0-3", "1,2,23", "*", "*/2"]),
        random_field(rng, 1, 31) if dated and rng.random() < 0.5 else "*",
        random_field(rng, 1, 12, MONTHS) if dated and rng.random() < 0.5 else "*",
        random_field(rng, 0, 6, WEEKDAYS) if dated and rng.random() < 0.5 else "*",
    ]


def offset_at(zone, utc):
    return int(datetime.fromtimestamp(utc, zone).utcoffset().total_seconds())


def change_between(zone, low, high):
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if offset_at(zone, middle) == offset_at(zone, low) else (low, middle)
    return high


def next_change(zone, start):
    for low in range(start, start + 400 * DAY, 20 * DAY):
        if offset_at(zone, low) != offset_at(zone, low + 20 * DAY):
            return change_between(zone, low, low + 20 * DAY)
    return None


def place(local, zone, interval):
    first, second = (int(local.replace(tzinfo=zone, fold=fold).timestamp()) for fold in (0, 1))
    if first > second:  # in a gap
        return [] if interval else [change_between(zone, second, first)]
    return [first, second] if interval else [first]


def matching_dates(fields, start):
    """Walks the days itself: after February, croniter 1.3.5 skips 1 March for a day of */10."""
    days, months, weekdays = croniter.expand("0 0 " + " ".join(fields[3:]))[0][2:]
    combine = all if "*" in (fields[3][0], fields[5][0]) else any

    def has(values, value):
        return values == ["*"] or value in values

    for date in (start + timedelta(days=n) for n in range(45 * 366)):
        if has(months, date.month) and combine([has(days, date.day), has(weekdays, date.isoweekday() % 7)]):
            yield date


def matching_times(fields, start):
    second, minute, hour = fields[:3]
    for date in matching_dates(fields, start.replace(hour=0, minute=0, second=0)):
        times = croniter(f"{minute} {hour} * * * {second}", max(date, start) - timedelta(seconds=1))
        while (local := times.get_next(datetime)).date() == date.date():
            yield local


def expected_firings(fields, zone, holidays, after):
    hours = croniter.expand(f"0 {fields[2]} * * *")[0][1]
    interval = "*" in (fields[1][0], fields[2][0]) or hours == ["*"] or len(hours) == 24
    lowest_offset = min(offset_at(zone, after - DAY), offset_at(zone, after + DAY))
    start = datetime.fromtimestamp(after + lowest_offset, timezone.utc).replace(tzinfo=None)
    firings = set()
    for local in matching_times(fields, start):
        placed = [] if local.date() in holidays else place(local, zone, interval)
        if placed and len(firings) >= FIRINGS and min(placed) > sorted(firings)[FIRINGS - 1]:
            break
        firings.update(utc for utc in placed if utc > after)
    return sorted(firings)[:FIRINGS]


def actual_firings(library, cron, zone, holidays, after):
    calendar = ctypes.c_void_p()
    dates = ",".join(map(str, holidays))
    if library.due_calendar_open(cron.encode(), zone.key.encode(), dates.encode(), ctypes.byref(calendar)):
        return []
    firings = [after * BILLION]
    for _ in range(FIRINGS):
        firings.append(library.due_calendar_next(calendar, ctypes.c_int64(firings[-1])))
    library.due_calendar_close(calendar)
    return [firing // BILLION for firing in firings[1:]]


def main(library_path, seed=1, count=4000):
    library = ctypes.CDLL(library_path)
    library.due_calendar_next.restype = ctypes.c_int64
    rng = random.Random(int(seed))
    zones = sorted(available_timezones())
    differences = near_changes = 0
    for _ in range(int(count)):
        zone = ZoneInfo(rng.choice(rng.choice([zones, zones, MARKETS])))
        after = rng.randrange(5 * 365 * DAY, 90 * 365 * DAY)
        change = next_change(zone, after) if rng.random() < 0.6 else None
        if change:
            near_changes += 1
            after = change + rng.choice([-1, 0, rng.randrange(-3 * HOUR, HOUR), rng.randrange(-HOUR // 4, 0)])
        fields = random_schedule(rng, change is not None)
        cron = " ".join(fields[1:] if fields[0] == "0" else fields)
        today = datetime.fromtimestamp(after, zone).date()
        holidays = [today + timedelta(days=rng.randrange(8)) for _ in range(rng.choice([0, 0, 3]))]
        expected = expected_firings(fields, zone, holidays, after)
        actual = actual_firings(library, cron, zone, holidays, after)
        # The search above gives up after 45 years, so it may find only some of a rare date.
        if actual[: len(expected) or FIRINGS] != expected:
            differences += 1
            print(f"'{cron}' in {zone.key} after {after}, holidays {holidays}:\n  {actual}\n  {expected} expected")
    print(f"{count} schedules, {near_changes} at a change of offset, seed {seed}: {differences} differences")
    return 1 if differences else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
