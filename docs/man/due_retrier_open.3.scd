due_retrier_open(3)

# NAME

@calls - retry failed duering tasks

# SYNOPSIS

@declare Retries

# DESCRIPTION

A task is a timer armed with *DUE_ACK*. Its reader does the work, and then reports the outcome to a retrier in place of calling *due_ack*(3).

*due_retrier_open*() makes a retrier from a policy, and *due_retrier_close*() frees it.

*due_retry_succeeded*() ends the task. *due_retry_failed*() has it come again after a delay that grows with each attempt, or that is learned under *DUE_RETRY_LEARN*.

# SEE ALSO

*duering*(3), *due_arm*(3)
