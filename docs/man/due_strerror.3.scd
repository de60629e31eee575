due_strerror(3)

# NAME

@calls - explain a duering error code

# SYNOPSIS

@declare Errors

# DESCRIPTION

*due_strerror*() returns a fixed description of a negative *DUE_E\** code.

*due_explain*() returns the particular cause of the calling thread's last failure, such as the name of a missing channel. For any other code it falls back on the fixed description. The text lasts until that thread's next failure.

# SEE ALSO

*duering*(3)
