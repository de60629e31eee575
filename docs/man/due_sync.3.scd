due_sync(3)

# NAME

@calls - wait until durable duering timers are on disk

# SYNOPSIS

@declare Durability

# DESCRIPTION

Every timer survives the death of a process. One armed with *DUE_DURABLE* also survives a reboot, once the daemon has written it to its state directory.

*due_sync*() waits for that, for at most _timeout_ns_, or without limit if that is negative. A thread that must not block takes a ticket with *due_sync_start*(), and asks *due_sync_poll*() from its loop.

# ERRORS

*DUE_ENOSTATE*
	The daemon has no state directory.

*DUE_EIO*
	The journal could not be written.

*DUE_ENODAEMON*
	No daemon serves, and none stands by.

*DUE_ETIMEDOUT*
	The changes are not yet known to be on disk.

# SEE ALSO

*duering*(3), *due_arm*(3)
