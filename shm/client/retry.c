/* Retries of held events, built on the public calls alone. A retrier is private to its process. */
#include <duering.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

#include "core/backoff.h"
#include "core/mix.h"
#include "core/nanos.h"
#include "core/recovery.h"
#include "shm/segment/error.h"

enum {
    KINDS_MAX = 256,
    TRACK_SETS = 16384,
    TRACK_WAYS = 4,
    EXPLORE_ONE_IN = 16, /* these tasks back off, so that ages which the plan skips are seen */
    ATTEMPTS_MAX = 255,  /* where an event's delivery count stops */
};

#define DELAY_MAX_NS (SECOND * 86400 * 365)
#define SYNC_TIMEOUT_NS (5 * SECOND)
#define LEARNED_JITTER_SHARE 0.2 /* more would blur the moment that was learned */

/* A task between its first failure and its outcome. */
typedef struct track {
    due_timer timer;
    int64_t first_failure_ns;
    int64_t last_failure_ns;
    bool explores;
} track;

typedef struct learning {
    recovery_scale scale;
    uint32_t kind_count;
    uint64_t kinds[KINDS_MAX];
    recovery_model models[KINDS_MAX];
    track tracks[TRACK_SETS][TRACK_WAYS];
} learning;

struct due_retrier {
    backoff backoff;
    uint32_t max_attempts;
    due_channel dead_letter;
    uint64_t draws;
    learning *learning; /* NULL for plain back-off */
};

/* Uniform from 0 to 1. */
static double draw(due_retrier *retrier)
{
    retrier->draws += 0x9e3779b97f4a7c15; /* odd, and far from small seeds' differences */
    return (double)(mix(retrier->draws) >> 11) * 0x1p-53;
}

/* ---- Opening ---- */

static due_retry_policy with_defaults(const due_retry_policy *given)
{
    due_retry_policy policy = given ? *given : (due_retry_policy){0};
    if (!policy.min_delay)
        policy.min_delay = 100 * MILLISECOND;
    if (!policy.max_delay)
        policy.max_delay = 300 * SECOND;
    if (!policy.attempt_cost && policy.min_delay > 0 && policy.min_delay <= DELAY_MAX_NS)
        policy.attempt_cost = 10 * policy.min_delay;
    if (policy.factor == 0)
        policy.factor = 2;
    if (policy.jitter == 0)
        policy.jitter = 0.5;
    if (!policy.max_attempts)
        policy.max_attempts = 20;
    return policy;
}

static int check_policy(const due_retry_policy *policy)
{
    static const due_retry_policy blank;
    if (policy->min_delay < 0 || policy->min_delay > policy->max_delay)
        return fail(DUE_EINVAL, "min_delay (default 100 ms) must be positive, and at most "
                                "max_delay (default 5 minutes)");
    if (policy->max_delay > DELAY_MAX_NS)
        return fail(DUE_EINVAL, "max_delay is more than a year");
    if (policy->attempt_cost < 0)
        return fail(DUE_EINVAL, "attempt_cost is negative");
    if (!(policy->factor >= 1 && policy->factor <= 1000))
        return fail(DUE_EINVAL, "factor must be from 1 to 1000");
    if (!(policy->jitter > 0 && policy->jitter <= 10))
        return fail(DUE_EINVAL, "jitter must be from 0 to 10");
    if (policy->max_attempts > ATTEMPTS_MAX)
        return fail(DUE_EINVAL, "max_attempts is more than 255");
    if (policy->dead_letter == DUE_NO_CHANNEL)
        return fail(DUE_ENOCHANNEL, "the dead-letter channel was not found");
    if (policy->flags & ~(uint32_t)(DUE_RETRY_LEARN | DUE_RETRY_NO_JITTER) ||
        memcmp(policy->reserved, blank.reserved, sizeof blank.reserved) != 0)
        return fail(DUE_EINVAL, "the retry policy has an unknown flag or reserved field set");
    return 0;
}

int due_retrier_open(const due_retry_policy *policy, due_retrier **out)
{
    if (!out)
        return fail(DUE_EINVAL, "out is NULL");
    *out = NULL;
    due_retry_policy full = with_defaults(policy);
    int code = check_policy(&full);
    if (code < 0)
        return code;
    if (!full.seed && getrandom(&full.seed, sizeof full.seed, 0) < 0)
        return fail_errno("seeding the jitter");

    bool learns = full.flags & DUE_RETRY_LEARN;
    due_retrier *retrier = calloc(1, sizeof *retrier + (learns ? sizeof(learning) : 0));
    if (!retrier)
        return fail_errno("allocating a retrier");
    *retrier = (due_retrier){
        .backoff = {full.min_delay, full.max_delay, full.factor,
                    full.flags & DUE_RETRY_NO_JITTER ? 0 : full.jitter},
        .max_attempts = full.max_attempts,
        .dead_letter = full.dead_letter,
        .draws = full.seed,
        .learning = learns ? (learning *)(retrier + 1) : NULL,
    };
    if (learns)
        recovery_scale_init(&retrier->learning->scale, full.min_delay, full.max_delay,
                            full.attempt_cost, full.max_attempts);
    *out = retrier;
    return 0;
}

void due_retrier_close(due_retrier *retrier)
{
    free(retrier);
}

/* ---- Learning ---- */

/* NULL once there are too many kinds. */
static recovery_model *model_of(learning *state, uint64_t kind)
{
    for (uint32_t i = 0; i < state->kind_count; i++)
        if (state->kinds[i] == kind)
            return &state->models[i];
    if (state->kind_count == KINDS_MAX)
        return NULL;
    state->kinds[state->kind_count] = kind;
    return &state->models[state->kind_count++];
}

/* The timer's track, or else the one to give up for it: a free one, or the stalest. */
static track *place_of(learning *state, due_timer timer)
{
    track *set = state->tracks[mix(timer) % TRACK_SETS];
    track *spare = set;
    for (track *way = set; way < set + TRACK_WAYS; way++) {
        if (way->timer == timer)
            return way;
        if (spare->timer && (!way->timer || way->last_failure_ns < spare->last_failure_ns))
            spare = way;
    }
    return spare;
}

/* NULL if the task's age is unknown: its first failure was not seen here, or was forgotten. */
static const track *note_failure(due_retrier *retrier, const due_event *event, int64_t now_ns)
{
    if (!retrier->learning)
        return NULL;
    track *task = place_of(retrier->learning, event->timer);
    if (event->deliveries <= 1)
        *task = (track){event->timer, now_ns, now_ns, draw(retrier) * EXPLORE_ONE_IN < 1};
    if (task->timer != event->timer)
        return NULL;
    task->last_failure_ns = now_ns;
    return task;
}

/* `succeeded_ns` is DUE_NEVER for a task that gave up. */
static void note_outcome(learning *state, due_timer timer, uint64_t kind, int64_t succeeded_ns)
{
    track *task = state ? place_of(state, timer) : NULL;
    if (!task || task->timer != timer)
        return;
    task->timer = 0;
    recovery_model *model = model_of(state, kind);
    if (model)
        recovery_observe(model, &state->scale, task->last_failure_ns - task->first_failure_ns,
                         succeeded_ns == DUE_NEVER ? INT64_MAX
                                                   : succeeded_ns - task->first_failure_ns);
}

/* 0 where back-off decides. */
static double learned_delay_ns(due_retrier *retrier, const track *task, uint64_t kind,
                               uint32_t failures)
{
    const recovery_model *model = task ? model_of(retrier->learning, kind) : NULL;
    if (!model || task->explores)
        return 0;
    return recovery_delay_ns(model, &retrier->learning->scale,
                             task->last_failure_ns - task->first_failure_ns,
                             retrier->max_attempts - failures);
}

static int64_t choose_delay_ns(due_retrier *retrier, const track *task, uint64_t kind,
                               uint32_t failures)
{
    backoff policy = retrier->backoff;
    double delay_ns = learned_delay_ns(retrier, task, kind, failures);
    if (delay_ns > 0)
        policy.jitter *= LEARNED_JITTER_SHARE;
    else
        delay_ns = backoff_delay_ns(&policy, failures);
    return backoff_spread_ns(&policy, delay_ns, draw(retrier));
}

/* ---- Outcomes ---- */

static bool is_copy(const due_spec *letter, const due_spec *task)
{
    return letter->at == task->at && letter->tag == task->tag &&
           letter->payload_size == task->payload_size &&
           (!task->payload_size || memcmp(letter->payload, task->payload, task->payload_size) == 0);
}

/*
 * Under the task's own key, so that the letter can be found and cancelled, unless a different one
 * has that. Either way, a repeat after a crash meets the first copy instead of making a second.
 * DUE_EEXIST means a letter that may also stand for an identical task.
 */
static int arm_letter(due_client *client, due_channel channel, const due_info *task,
                      due_timer *letter)
{
    due_spec copy = {
        .at = task->spec.at,
        .clock = task->spec.clock,
        .to = channel,
        .tag = task->spec.tag,
        .payload = task->spec.payload,
        .payload_size = task->spec.payload_size,
        .flags = task->spec.flags & (DUE_ACK | DUE_DURABLE | DUE_URGENT),
        .lease = task->spec.lease,
        .key = task->spec.key,
    };
    uint64_t spare_key = task->timer ^ mix(task->occurrence);
    if (copy.key && due_find_key(client, channel, spare_key, letter) < 0) {
        due_info rival;
        int code = due_arm(client, &copy, letter);
        if (code != DUE_EEXIST ||
            (*letter != task->timer && due_lookup(client, *letter, &rival) == 0 &&
             is_copy(&rival.spec, &copy)))
            return code;
    }
    copy.key = spare_key;
    int code = due_arm(client, &copy, letter);
    return code == DUE_EEXIST ? 0 : code;
}

/* The copy comes first, and reaches the disk first, so a crash in between loses nothing. */
static int move_to_dead_letters(due_client *client, due_channel channel, const due_info *task)
{
    due_timer letter;
    int armed = arm_letter(client, channel, task, &letter);
    if (armed < 0 && armed != DUE_EEXIST)
        return armed;
    int code = task->spec.flags & DUE_DURABLE ? due_sync(client, SYNC_TIMEOUT_NS) : 0;
    if (code < 0)
        return code;
    code = due_ack(client, task->timer);
    if (code == DUE_ENOTPENDING && armed == 0) /* cancelled meanwhile */
        due_cancel(client, letter);
    return code;
}

static int give_up(due_client *client, const due_retrier *retrier, due_timer timer)
{
    if (!retrier->dead_letter)
        return due_ack(client, timer);
    due_info task;
    int code = due_lookup(client, timer, &task);
    if (code < 0)
        return code;
    if (!task.held)
        return fail(DUE_ENOTPENDING, "the event is no longer held");
    char *payload = malloc(task.spec.payload_size + 1); /* the next look-up ends the library's */
    if (!payload)
        return fail_errno("copying the payload");
    if (task.spec.payload_size)
        task.spec.payload = memcpy(payload, task.spec.payload, task.spec.payload_size);
    code = move_to_dead_letters(client, retrier->dead_letter, &task);
    free(payload);
    return code;
}

static int check_report(const due_client *client, const due_retrier *retrier,
                        const due_event *event)
{
    if (!client || !retrier || !event)
        return fail(DUE_EINVAL, "the client, the retrier or the event is NULL");
    if (!(event->flags & DUE_EVENT_HELD))
        return fail(DUE_EINVAL, "only an event armed with DUE_ACK can be retried");
    return 0;
}

int due_retry_succeeded(due_client *client, due_retrier *retrier, const due_event *event,
                        uint64_t kind)
{
    int code = check_report(client, retrier, event);
    if (code == 0)
        code = due_ack(client, event->timer);
    if (code == 0)
        note_outcome(retrier->learning, event->timer, kind, due_now(client));
    return code;
}

int64_t due_retry_failed(due_client *client, due_retrier *retrier, const due_event *event,
                         uint64_t kind)
{
    int code = check_report(client, retrier, event);
    if (code < 0)
        return code;
    const track *task = note_failure(retrier, event, due_now(client));
    if (event->deliveries >= retrier->max_attempts) {
        code = give_up(client, retrier, event->timer);
        if (code == 0)
            note_outcome(retrier->learning, event->timer, kind, DUE_NEVER);
        return code;
    }
    due_info info;
    if (due_lookup(client, event->timer, &info) == 0 && info.spec.every)
        return fail(DUE_EINVAL, "a retry would move every later period: acknowledge the event, "
                                "and arm a one-shot timer for its task");
    int64_t delay_ns = choose_delay_ns(retrier, task, kind, event->deliveries);
    code = due_rearm_after(client, event->timer, delay_ns);
    return code < 0 ? code : delay_ns;
}
