/* Three clients arm one key at once (shm/segment/keys.h). Any of them may stop for good. */
#include "rules.pml"

#define INSERT_BEFORE_LOOKING 1 /* rule */
#define KEYING_BEFORE_LOOKING 2 /* rule */
#define KNOCK_RIVALS_BACK 3     /* rule */
#define KNOCK_BEFORE_READING 4  /* rule */
#define ARM_BY_SWAP 5           /* rule */

mtype = { RESERVED, KEYING, ARMED };
mtype state[3] = RESERVED;
bool entry[3];
byte armed;

inline knock_back()
{
    atomic {
        if
        :: state[rival] == KEYING && RULE(KNOCK_RIVALS_BACK) -> state[rival] = RESERVED
        :: else
        fi
    }
}

inline give_way()
{
    if
    :: state[rival] == ARMED -> goto exists
    :: else
    fi
}

proctype armer(byte me)
{
    byte rival;
    entry[me] = RULE(INSERT_BEFORE_LOOKING);
again:
    state[me] = (RULE(KEYING_BEFORE_LOOKING) -> KEYING : RESERVED);
    for (rival : 0 .. 2) {
        if
        :: rival != me && entry[rival] && RULE(KNOCK_BEFORE_READING) -> knock_back(); give_way()
        :: rival != me && entry[rival] && !RULE(KNOCK_BEFORE_READING) -> give_way(); knock_back()
        :: else
        fi
    };
    entry[me] = true;
    state[me] = (RULE(KEYING_BEFORE_LOOKING) -> state[me] : KEYING);
    atomic {
        if
        :: state[me] == KEYING || !RULE(ARM_BY_SWAP) -> state[me] = ARMED; armed++; assert(armed == 1)
        :: else -> goto again
        fi
    };
    goto done;
exists:
    state[me] = RESERVED;
    entry[me] = false;
done:
    skip
}

init
{
    atomic { CHOOSE_RULES; run armer(0); run armer(1); run armer(2) };
    timeout;
    assert(armed == 1)
}
