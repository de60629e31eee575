due_find_key(3)

# NAME

@calls - address duering timers by key or group

# SYNOPSIS

@declare Keys and groups

# DESCRIPTION

A key is the caller's own number for a timer, such as an order id. It is unique in its channel, so an arm that is retried after a restart makes no second timer. *due_find_key*() gives the id of the timer with that key, and *due_cancel_key*() cancels it.

A group is the caller's own number for a set of timers, and means the same in every channel and process. *due_cancel_group*() cancels all of them. *due_close_group*() also refuses new ones, until *due_reopen_group*(). *due_set_group_urgent*() changes the priority of each; its time grows with the table, so keep it off the hot path.

# ERRORS

*DUE_ENOTPENDING*
	No pending or held timer has that key.

*DUE_EFULL*
	From *due_close_group*(): too many groups are closed. The timers are cancelled, but the group is still open.

*DUE_EINVAL*
	The key or the group is 0, or there is no such channel.

# SEE ALSO

*duering*(3), *due_arm*(3)
