/*
 * Clients wake a sleeping daemon (summon_daemon, collect_soon and the daemon's nap). Two of them
 * mark timers that are due after the daemon's coming tick, but before the one after. The daemon
 * must collect both without that second tick, even if one client stops half way.
 */
#include "rules.pml"

#define CLIENT_FENCES 1           /* rule */
#define TICK_FENCES 2             /* rule */
#define WANT_BEFORE_READING_NAP 3 /* rule */
#define EVERY_CLIENT_WRITES 4     /* rule */
#define CLEAR_BEFORE_COLLECTING 5 /* rule */
#define NAP_IS_AN_EXCHANGE 6      /* rule */
#define LOOK_BEFORE_SLEEPING 7    /* rule */

#define MARK(client) client
#define WAKE_BY 2 /* 1 once the promise is later than the timers */
#define WANTED 3
#define NAP 4
#define WORDS 5
#define PARTIES 3
#include "memory.pml"

bool fifo, returned[2], collected[2];

proctype client(byte me)
{
    bool napping, was_wanted;
    STORE(MARK(me), true);
    FENCE_BY(CLIENT_FENCES);
    if
    :: memory[WAKE_BY] ->
        napping = memory[NAP];
        atomic { FENCE; was_wanted = memory[WANTED]; memory[WANTED] = true };
        napping = (RULE(WANT_BEFORE_READING_NAP) -> memory[NAP] : napping);
        if
        :: napping && (!was_wanted || RULE(EVERY_CLIENT_WRITES)) -> fifo = true
        :: me == 0 -> false /* stopped */
        :: !napping || (was_wanted && !RULE(EVERY_CLIENT_WRITES))
        fi
    :: else
    fi;
    returned[me] = true
}

inline clear_wanted(now_is_the_time)
{
    if
    :: now_is_the_time && memory[WANTED] -> EXCHANGE(WANTED, false)
    :: else
    fi
}

inline take_mark(which)
{
    if
    :: memory[MARK(which)] -> EXCHANGE(MARK(which), false); collected[which] = true
    :: else
    fi
}

proctype daemon(byte me)
{
    bool ticked, ticks;
    do
    :: if
       :: ticks -> STORE(WAKE_BY, 1); FENCE_BY(TICK_FENCES); ticked = true
       :: else
       fi;
       if
       :: ticks || memory[WANTED] ->
           clear_wanted(RULE(CLEAR_BEFORE_COLLECTING));
           take_mark(0);
           take_mark(1);
           clear_wanted(!RULE(CLEAR_BEFORE_COLLECTING))
       :: else
       fi;
       ticks = false;
       fifo = false;
       if
       :: RULE(NAP_IS_AN_EXCHANGE) -> EXCHANGE(NAP, true)
       :: else -> STORE(NAP, true)
       fi;
       if
       :: memory[WANTED] && RULE(LOOK_BEFORE_SLEEPING)
       :: else ->
           if /* sleeps */
           :: fifo
           :: !ticked -> ticks = true
           fi
       fi;
       STORE(NAP, false)
    od
}

init
{
    atomic { CHOOSE_RULES; run client(0); run client(1); run daemon(2) };
    timeout;
    assert((collected[0] || !returned[0]) && collected[1])
}
