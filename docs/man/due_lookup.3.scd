due_lookup(3)

# NAME

@calls - inspect pending duering timers

# SYNOPSIS

@declare Looking at pending timers

# DESCRIPTION

*due_lookup*() describes one timer. *due_list*() stores up to _max_ timers of a channel and returns their number; *due_list_all*() covers every channel. A restarted process uses them to reconcile its own state with the timers that survived it.

A listing is no snapshot: a timer that is armed or ends meanwhile may or may not appear.

# ERRORS

*DUE_ENOTPENDING*
	The timer is neither pending nor held.

# SEE ALSO

*duering*(3), *due_find_key*(3)
