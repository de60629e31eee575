due_calendar_open(3)

# NAME

@calls - cron schedules in a time zone

# SYNOPSIS

@declare Calendars

# DESCRIPTION

*due_calendar_open*() compiles a schedule, for the _calendar_ field of a spec. It needs no client. An arm copies the calendar, so *due_calendar_close*() may free it at once.

*due_calendar_next*() computes a firing without arming anything.

A local time that daylight saving skips fires once, when the gap ends. One that occurs twice fires the first time, unless the schedule is for every hour.

# ERRORS

*DUE_EINVAL*
	A bad expression, zone or date. *due_explain*(3) says which.

# SEE ALSO

*duering*(3), *due_arm*(3)
