due_poll(3)

# NAME

@calls - receive duering events

# SYNOPSIS

@declare Reading

# DESCRIPTION

An event is delivered only once its timer's clock has reached the deadline. Urgent events come first, then earlier deadlines, then the order in which one client armed.

*due_poll*() stores up to _max_ due events and returns their number. It takes no lock, allocates nothing and makes no system call.

*due_dispatch*() passes up to _max_ events to _handler_. Use it when handling one event may cancel another. The handler must not close the client.

*due_wait*() sleeps until there is an event. It wakes shortly before the deadline, and spins for the last _spin_ns_ of the client's options. A signal that has a handler ends the sleep, even with *SA_RESTART*, but not the spin.

*due_fd*() returns a descriptor for an event loop. Call *due_before_sleep*() before each sleep, so that the descriptor covers timers armed since the last one.

# ERRORS

*DUE_ENODAEMON*
	From *due_wait*() and *due_before_sleep*(): the daemon has died. Polling does not notice; see *due_health*(3). No timer is lost, and events resume once a daemon serves again.

*DUE_EINVAL*
	The client has no channel, or _max_ is less than 1.

*DUE_ENOTPENDING*
	A simulated client would wait for ever: no timer is left.

# EXAMPLE

```
struct pollfd watch = {.fd = due_fd(client), .events = POLLIN};
for (;;) {
    due_dispatch(client, on_event, context, 64);
    if (due_before_sleep(client) > 0)
        poll(&watch, 1, -1);
}
```

# SEE ALSO

*duering*(3), *due_open*(3), *due_arm*(3)
