due_sim_open(3)

# NAME

@calls - run duering on a simulated clock

# SYNOPSIS

@declare The simulated clock

# DESCRIPTION

*due_sim_open*() makes a private instance that needs no daemon, and whose clock moves only on request. It runs the production engine, so a backtest sees the same order of events. *due_sim_close*() frees it.

*due_sim_attach*() makes a client, which the other calls accept like any other. *due_sim_set_handler*() has the simulation dispatch that client's events.

*due_sim_advance*() moves time forward. A handler sees *due_now*(3) at its event's deadline, and a timer that it arms fires in the same advance if it is due by _until_.

*due_sim_step_clock*() steps the wall clocks, as a time daemon might, and leaves the monotonic clock alone.

# SEE ALSO

*duering*(3), *due_now*(3), *due_poll*(3)
