due_sim_open(3)

# NAME

@calls - run duering on a simulated clock

# SYNOPSIS

@declare The simulated clock

# DESCRIPTION

*due_sim_open*() makes a private instance that needs no daemon, and whose clock moves only on request. It runs the production engine, so a backtest sees the same order of events. *due_sim_close*() frees it.

*due_sim_attach*() makes a client, which the other calls accept like any other. *due_sim_set_handler*() has the simulation dispatch that client's events.

*due_sim_advance*() moves time forward. A handler sees *due_now*(3) at its event's deadline, and a timer that it arms fires in the same advance if it is due by _until_. With *DUE_NEVER* it runs until no timer is left.

*due_wait*(3) and *due_before_sleep*(3) move the clock too, up to their client's next event, and run other clients' handlers on the way. A handler that waits is not called again meanwhile, and its wait may take the clock past _until_. A handler must not close its own client, or one that is waiting.

*due_sim_step_clock*() steps the wall clocks, as a time daemon might, and leaves the monotonic clock alone.

*DUE_DURABLE* and *due_sync*(3) succeed, and write nothing. The clock starts at 0 by default, where an _at_ of 0 means now: set _start_ if that time is kept for later deadlines.

# ERRORS

*DUE_EINVAL*
	A bad option, an _until_ in the past, an advance from within another, or a live client.

*DUE_EDESTROYED*
	The simulation has been closed.

# SEE ALSO

*duering*(3), *due_now*(3), *due_poll*(3)
