due_now(3)

# NAME

@calls - read the clocks of a duering client

# SYNOPSIS

@declare Clocks

# DESCRIPTION

*due_now*() returns the monotonic time in nanoseconds. *due_now_on*() reads *DUE_MONOTONIC*, *DUE_UTC* or *DUE_TAI*. On a simulated client both return simulated time, so code that takes its time from them runs unchanged in a backtest.

*due_clock_status*() reports whether the kernel's wall clock is synchronised, and its error. Check it before relying on one deadline across several hosts. TAI equals UTC until a time daemon sets the offset.

# SEE ALSO

*duering*(3), *due_arm*(3), *due_sim_open*(3)
