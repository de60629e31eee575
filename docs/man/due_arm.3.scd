due_arm(3)

# NAME

@calls - arm, move and cancel duering timers

# SYNOPSIS

@declare Arming

# DESCRIPTION

*due_arm*() makes a timer from _spec_. Its id is valid in every process of the instance, and the timer outlives the process that armed it. *due_arm_batch*() arms several, and stops at the first failure: if it returns less than _count_, arm the next spec alone to learn why.

*due_cancel*() and *due_cancel_batch*() end timers. *due_rearm*() moves one to an absolute deadline, and *due_rearm_after*() to one counted from now. All four are definite: after success the old event is never delivered, and after failure nothing has changed.

*due_ack*() ends an event of a *DUE_ACK* timer. Until then the event is held, and comes again if its reader dies or its lease runs out.

*due_set_urgent*() changes the priority of a pending timer.

Arm, cancel and rearm take no lock and allocate nothing. Their only system call wakes a sleeping daemon, for a timer to another channel that is due before the daemon would wake.

# ERRORS

*DUE_ENOTPENDING*
	The timer was delivered or cancelled, or the id was never a timer's. For *due_ack*(): it has no held event.

*DUE_EFULL*
	The table is full, or the client has used its quota.

*DUE_EEXIST*
	The channel has a timer with this key.

*DUE_ECLOSED*
	The group is closed.

*DUE_ETRIPPED*
	A rearm found a *DUE_FIRE_ON_EXIT* timer past its deadline, or its client gone. It will fire, unless it is cancelled first.

*DUE_ENOSTATE*
	*DUE_DURABLE* needs a daemon with a state directory.

*DUE_EINVAL*
	A bad field or channel, or a deadline on the wrong clock: a monotonic one over 20 years away, or a UTC or TAI one before 1975. *due_explain*(3) says which.

# EXAMPLE

```
due_timer timeout;
int code = due_arm(client, &(due_spec){.after = 5000000, .tag = order_id}, &timeout);
/* The fill arrives: */
if (due_cancel(client, timeout) == DUE_ENOTPENDING)
    puts("the timeout was delivered first");
```

# SEE ALSO

*duering*(3), *due_find_key*(3), *due_poll*(3), *due_sync*(3)
