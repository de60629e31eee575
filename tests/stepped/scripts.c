/* Short histories, in which one party is killed or stopped before a chosen step. */
#include "tests/stepped/audit.h"
#include "tests/stepped/modes.h"

enum { READER, OTHER_READER, ARMER, OTHER_ARMER, LONGEST_SCRIPT = 14 };
enum line_kind { LINE_END, LINE_CALL, LINE_WAIT, LINE_KILL };

struct line {
    enum line_kind kind;
    int who; /* or how many milliseconds to wait */
    struct call call;
};

/* Timers are numbered in the order of their arms, and all go to READER. */
#define DO(who, kind, timer, ...)    \
    {                                \
        LINE_CALL, who,              \
        {                            \
            kind, timer,             \
            {                        \
                .to = 1, __VA_ARGS__ \
            }                        \
        }                            \
    }
#define ARM(who, ms, ...) DO(who, CALL_ARM, 0, .at = (ms)*MILLISECOND, __VA_ARGS__)
#define REARM(who, timer, ms) DO(who, CALL_REARM, timer, .at = (ms)*MILLISECOND)
#define WAIT(ms)      \
    {                 \
        LINE_WAIT, ms \
    }
#define KILL(who)      \
    {                  \
        LINE_KILL, who \
    }

static const struct line scripts[][LONGEST_SCRIPT] = {
    /* Plain timers: due, near, in the reader's own queue, and far. */
    {ARM(ARMER, 0, .payload_size = 16), ARM(ARMER, 2), ARM(READER, 2), REARM(OTHER_ARMER, 2, 30),
     WAIT(3), REARM(OTHER_ARMER, 1, 9), ARM(ARMER, 900), DO(READER, CALL_CANCEL, 3), WAIT(40)},
    /* One client moves a far timer closer, and another moves it back a little. */
    {ARM(READER, 9000), WAIT(2), REARM(ARMER, 0, 300), REARM(OTHER_ARMER, 0, 400), WAIT(2),
     WAIT(500)},
    /* Pieces, and a rearm that races with the claim. */
    {ARM(ARMER, 1, .payload_size = 150), WAIT(2), REARM(OTHER_ARMER, 0, 50),
     ARM(ARMER, 50, .payload_size = 100), DO(OTHER_ARMER, CALL_CANCEL, 1), WAIT(60)},
    /* Keys. */
    {ARM(ARMER, 20, .key = 1), ARM(OTHER_ARMER, 20, .key = 1),
     ARM(ARMER, 20, .key = 1, .flags = DUE_REPLACE | DUE_CANCEL_ON_EXIT, .payload_size = 40),
     ARM(OTHER_ARMER, 5, .key = 1, .flags = DUE_REPLACE), DO(ARMER, CALL_CANCEL_KEY, 0, .key = 1),
     ARM(READER, 0, .key = 1), WAIT(30)},
    /* Groups. */
    {ARM(ARMER, 20, .group = 1), DO(OTHER_ARMER, CALL_CANCEL_GROUP, 0, .group = 1), WAIT(2),
     ARM(ARMER, 2, .group = 1), DO(OTHER_ARMER, CALL_CLOSE_GROUP, 0, .group = 1),
     ARM(ARMER, 0, .group = 1), WAIT(15), DO(OTHER_ARMER, CALL_REOPEN_GROUP, 0, .group = 1),
     ARM(READER, 0, .group = 1)},
    /* Periods, leases and urgency, with a new reader. */
    {ARM(ARMER, 0, .every = 5 * MILLISECOND, .count = 3),
     ARM(ARMER, 0, .flags = DUE_ACK, .lease = 20 * MILLISECOND),
     DO(OTHER_ARMER, CALL_URGENT, 0, .flags = DUE_URGENT), WAIT(25), KILL(READER),
     DO(OTHER_ARMER, CALL_ACK, 1)},
    /* Folds that are too long for the control word alone. */
    {ARM(ARMER, -70000, .every = MILLISECOND, .count = 140010), WAIT(2), WAIT(70000), WAIT(20)},
    /* Exits, one of them while the daemon recovers. */
    {ARM(ARMER, 900, .flags = DUE_FIRE_ON_EXIT), ARM(ARMER, 900, .flags = DUE_CANCEL_ON_EXIT),
     ARM(OTHER_ARMER, 900, .flags = DUE_FIRE_ON_EXIT | DUE_ACK), REARM(ARMER, 0, 800),
     DO(OTHER_ARMER, CALL_CLOSE, 0), ARM(READER, 4, .payload_size = 40), KILL(ARMER), KILL(DAEMON),
     WAIT(5)},
};

const uint32_t script_count = sizeof scripts / sizeof *scripts;

static void play(const struct line *line)
{
    if (line->kind == LINE_WAIT)
        world.host.now += line->who * MILLISECOND;
    else if (line->kind == LINE_KILL)
        party_kill(&world.parties[line->who]);
    else
        world.parties[line->who].next = line->call;
    if (line[1].kind != LINE_KILL || line->kind != LINE_KILL)
        audit_promptness();
}

bool run_script(uint32_t script, uint32_t party, enum fault fault, uint64_t step)
{
    struct party *victim = &world.parties[party];
    world_open(script);
    world_plan_fault(victim, victim->fiber.steps + step, fault == FAULT_KILL);
    for (const struct line *line = scripts[script]; line->kind; line++) {
        bool resumes = victim->stopped && fault == FAULT_BRIEF_STOP;
        play(line);
        if (resumes) {
            victim->stopped = false;
            audit_promptness();
        }
    }
    bool struck = !world_fault_is_pending();
    audit_ending();
    world_close();
    return struck;
}
