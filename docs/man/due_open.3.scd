due_open(3)

# NAME

@calls - attach to a duering instance and its channels

# SYNOPSIS

@declare Clients and channels

# DESCRIPTION

*due_open*() attaches the calling thread to an instance. With a _channel_, the client becomes its one reader. A channel outlives its reader: events that fall due meanwhile wait for the next one. For a daemon that is starting or stopped, this call and *due_declare_channel*() wait up to the options' _patience_ns_: by default, ten seconds.

*due_close*() frees the client. Its timers stay pending, except those armed with *DUE_FIRE_ON_EXIT* or *DUE_CANCEL_ON_EXIT*.

*due_find_channel*() turns a name into the number for a spec's _to_ field. *due_declare_channel*() does the same, but creates a missing channel. *due_channel_name*() goes the other way.

*due_health*() tells a quiet channel from a dead daemon: a heartbeat much older than the lead means that events are held up, the client's own included. Attached clients can go on arming while the daemon is down.

# ERRORS

*DUE_ENODAEMON*
	No daemon serves the instance.

*DUE_EBUSY*
	A live client reads the channel.

*DUE_EFULL*
	Every client place, or every channel, is taken.

*DUE_EACCES*
	The caller is neither the instance's user nor in its group, or does not trust its owner.

*DUE_EVERSION*
	The daemon and this library differ in their memory layout.

*DUE_ENOCHANNEL*
	No channel has that name.

*DUE_EEXIST*
	With *DUE_OPEN_GUEST*: an application has read the channel.

*DUE_EINVAL*
	A bad name, option or channel number.

*DUE_ESYSTEM*
	The process is out of memory or file descriptors. A reader takes five descriptors, and another client three.

# SEE ALSO

*duering*(3), *due_arm*(3), *due_poll*(3)
