/*
 * The daemon wakes a sleeping reader (wake_reader and reader_fall_asleep). It stages three events,
 * and may be killed once. The reader must not be left asleep beside one.
 */
#include "rules.pml"

#define RING_BEFORE_DOORBELL 1    /* rule */
#define DAEMON_FENCES_TO_LOOK 2   /* rule */
#define DAEMON_FENCES_TO_RING 3   /* rule */
#define READER_FENCES 4           /* rule */
#define READER_LOOKS_AGAIN 5      /* rule */
#define SILENCE_BEFORE_NOTICE 6   /* rule */
#define NEW_DAEMON_RINGS 7        /* rule */

#define RING 0
#define DOORBELL 1
#define ASLEEP 2
#define WORDS 3
#define PARTIES 2
#include "memory.pml"

#define EVENTS 3
bool bell, killed;
byte taken;

proctype daemon(byte me)
{
    byte event = 1;
    do
    :: event <= EVENTS -> {
        if
        :: RULE(RING_BEFORE_DOORBELL) -> STORE(RING, event); STORE(DOORBELL, event)
        :: else -> STORE(DOORBELL, event); STORE(RING, event)
        fi;
        FENCE_BY(DAEMON_FENCES_TO_LOOK);
        if
        :: memory[ASLEEP] -> STORE(ASLEEP, false); FENCE_BY(DAEMON_FENCES_TO_RING); bell = true
        :: else
        fi;
        event++
       } unless {
        atomic { killed; killed = false }; /* its successor stages the same event again */
        FENCE;
        bell = bell || RULE(NEW_DAEMON_RINGS)
       }
    od
}

proctype reader(byte me)
{
    byte seen;
    do
    :: seen = memory[DOORBELL];
       taken = memory[RING];
       bell = bell && !RULE(SILENCE_BEFORE_NOTICE);
       STORE(ASLEEP, true);
       FENCE_BY(READER_FENCES);
       if
       :: memory[DOORBELL] == seen || !RULE(READER_LOOKS_AGAIN) ->
           bell = bell && RULE(SILENCE_BEFORE_NOTICE);
           bell; /* sleeps */
           STORE(ASLEEP, false)
       :: else
       fi
    od
}

init
{
    atomic { CHOOSE_RULES; run daemon(0); run reader(1) };
    killed = true;
    timeout;
    assert(taken == EVENTS)
}
