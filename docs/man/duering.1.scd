duering(1)

# NAME

duering - serve, use and watch timers in shared memory

# SYNOPSIS

*duering* _COMMAND_ [_OPTION_]...

# DESCRIPTION

One daemon serves each _instance_, a named segment of shared memory. Processes on the same host arm timers in it, and read the events of named _channels_. Timers outlive the processes that armed them, and the daemon.

Durations carry a unit: *250us*, *5ms*, *1.5s*, *2h*. Times are RFC 3339. Commands on an instance take *--name*, and those that report take *--json*.

# COMMANDS

@commands

# ENVIRONMENT

*DUERING_NAME*
	The instance, where none is named. The default is _default_.

*DUERING_DIR*
	The tmpfs directory that holds instances. The default is _/dev/shm_.

*DUERING_OWNER*
	A further user whose instances a client trusts, beside its own, root's and those of the user _duering_.

# FILES

_/dev/shm/duering.NAME/_
	An instance. *duering-destroy*(1) removes it.

_/etc/duering/NAME.conf_
	The settings of the units *duering@NAME* and *duering-standby@NAME*, as _key = value_ lines whose keys are the flags of *duering-serve*(1).

_/var/lib/duering/NAME/_
	Those units' state directory.

_/run/duering/hugepages/_
	Their hugetlbfs mount.

_/var/lib/duering-tune/originals_
	The values that *duering tune --undo* restores.

# EXIT STATUS

0 on success, 1 on failure, 2 on wrong usage.

# EXAMPLE

```
duering serve &
sleep 1
duering arm --to orders --after 2s --payload hello
duering listen orders --count 1
```

# SEE ALSO

*duering*(3), and the manual in _/usr/share/doc/duering/_.
