/*
 * One slot, used for two timers in turn (core/slot.h). One client cancels the first timer, another
 * moves it later, and a reader claims whatever is due. At any step, any one party may be
 * stopped or killed.
 */
#include "rules.pml"

#define PUBLISH_LAST 1          /* rule */
#define CHECK_GENERATION 2      /* rule */
#define CANCEL_BY_SWAP 3        /* rule */
#define CLAIM_COMPARES_AT 4     /* rule */
#define REARM_COMPARES_CONTROL 5 /* rule */
#define COPY_BEFORE_FREEING 6   /* rule */
#define RETURN_MOVED_HINT 7     /* rule */
#define INTEND_FIRST 8          /* rule */
#define TAKE_MARK_FIRST 9       /* rule */
#define REPAIR_AFTER_DEATH 10   /* rule */
#define REPAIR_ONLY_THE_DEAD 11 /* rule */
#define NEW_DAEMON_SCANS 12     /* rule */

#define ARMER 0
#define CANCELLER 1
#define REARMER 2
#define READER 3

mtype = { FREE, RESERVED, ARMED };
mtype state = FREE;
byte generation, holder, at, payload;

bool mark, touching[4];
byte hints; /* a set */
#define HINT(timer, due) (1 << (timer * 2 + due - 3))

byte clock = 1;
bool halted[4], dead[4], buried[4], daemon_killed;
bool returned[3], ended[3], moved[3]; /* what callers have been told of each timer */

/* A party need not act, or its call would cover up for a timer that is stuck. */
#define PERHAPS if :: skip :: skip -> false fi
#define UNCHANGED (state == ARMED && (generation == seen || !RULE(CHECK_GENERATION)))

inline end_timer(me, timer)
{
    assert(generation == timer && !ended[timer]);
    ended[timer] = true;
    state = RESERVED;
    holder = me
}

inline free_slot(me)
{
    atomic { assert(state == RESERVED && holder == me); state = FREE }
}

inline publish()
{
    atomic { assert(state == RESERVED && holder == ARMER); generation = timer; state = ARMED }
}

proctype armer() provided (!halted[ARMER])
{
    byte timer;
    for (timer : 1 .. 2) {
        atomic { state == FREE; state = RESERVED; holder = ARMER };
        touching[ARMER] = RULE(INTEND_FIRST);
        at = 1;
        if
        :: RULE(PUBLISH_LAST) -> payload = timer; publish()
        :: else -> publish(); payload = timer
        fi;
        mark = true;
        returned[timer] = true
    }
}

proctype canceller() provided (!halted[CANCELLER])
{
    byte seen = 1;
    PERHAPS;
    returned[1] && UNCHANGED;
    atomic { UNCHANGED || !RULE(CANCEL_BY_SWAP); end_timer(CANCELLER, 1) };
    free_slot(CANCELLER)
}

proctype rearmer() provided (!halted[REARMER])
{
    byte seen = 1;
    PERHAPS;
    returned[1] && UNCHANGED;
    touching[REARMER] = RULE(INTEND_FIRST);
    atomic {
        UNCHANGED || !RULE(REARM_COMPARES_CONTROL);
        assert(generation == 1 && !ended[1]);
        at = 2;
        moved[1] = true
    };
    mark = true
}

proctype reader() provided (!halted[READER])
{
    byte seen, due, read_at;
next:
    atomic { seen = 0; due = 0; read_at = 0 };
    atomic {
        if
        :: hints & HINT(1, 1) -> seen = 1; due = 1
        :: hints & HINT(2, 1) -> seen = 2; due = 1
        :: hints & HINT(1, 2) && clock == 2 -> seen = 1; due = 2
        :: hints & HINT(2, 2) && clock == 2 -> seen = 2; due = 2
        fi;
        hints = hints & ~HINT(seen, due)
    };
again:
    if
    :: UNCHANGED -> read_at = at
    :: else -> goto next
    fi;
    if
    :: read_at > due -> mark = mark || RULE(RETURN_MOVED_HINT); goto next
    :: else
    fi;
    atomic {
        if
        :: UNCHANGED && (at == read_at || !RULE(CLAIM_COMPARES_AT)) ->
            assert(at <= clock);                  /* never early */
            assert(!moved[seen] || read_at == 2); /* a rearm is definite */
            end_timer(READER, seen)
        :: else -> goto again
        fi
    };
    if
    :: RULE(COPY_BEFORE_FREEING) -> assert(payload == seen); free_slot(READER)
    :: else -> free_slot(READER); assert(payload == seen)
    fi;
    goto next
}

inline file()
{
    atomic { seen = (state == ARMED -> generation : 0) };
    if
    :: seen -> atomic { hints = hints | HINT(seen, at); seen = 0 }
    :: else
    fi
}

inline bury(client)
{
    mark = mark || touching[client];
    if
    :: state == RESERVED && RULE(REPAIR_AFTER_DEATH) &&
       (dead[holder] || !RULE(REPAIR_ONLY_THE_DEAD)) -> state = FREE
    :: else
    fi;
    buried[client] = true
}

proctype daemon()
{
    byte seen;
    do
    :: {
        do
        :: mark && RULE(TAKE_MARK_FIRST) -> mark = false; file()
        :: mark && !RULE(TAKE_MARK_FIRST) -> file(); mark = false
        :: dead[ARMER] && !buried[ARMER] -> bury(ARMER)
        :: dead[CANCELLER] && !buried[CANCELLER] -> bury(CANCELLER)
        :: dead[REARMER] && !buried[REARMER] -> bury(REARMER)
        :: dead[READER] && !buried[READER] -> bury(READER)
        od
       } unless {
        atomic { daemon_killed; daemon_killed = false; mark = mark || RULE(NEW_DAEMON_SCANS) }
       }
    od
}

proctype fault()
{
    byte client;
    atomic {
        select (client : 0 .. 3);
        if
        :: halted[client] = true
        :: halted[client] = true; dead[client] = true
        :: daemon_killed = true
        :: skip
        fi;
        client = 0
    }
}

init
{
    atomic {
        CHOOSE_RULES;
        run armer(); run canceller(); run rearmer(); run reader(); run daemon();
        run fault()
    };
    clock = 2;
    timeout;
    assert(state != RESERVED || !dead[holder]); /* no slot is leaked */
    assert(state != ARMED || halted[READER] || !(returned[generation] || dead[ARMER])) /* or lost */
}
