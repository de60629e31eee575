/* Arms a schedule in passes, with what cannot be undone last: compare, declare, add, replace. */
#include "io/cli/schedule/arming.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>

#include "core/nanos.h"
#include "io/cli/allocate.h"
#include "io/cli/output.h"
#include "io/cli/schedule/progress.h"
#include "shm/client/spec.h"

static const int64_t sync_timeout_ns = 120 * SECOND;

/* A timer nearer than this could fire between our look and its replacement, and so fire twice. */
static const int64_t replace_margin_ns = SECOND;

static volatile sig_atomic_t interrupted;

struct outcome {
    due_timer timer; /* 0 if the row's time has passed */
    bool is_new;
};

struct arming {
    due_client *client;
    const struct schedule *schedule;
    struct arming_options options;
    struct arming_counts *counts;
    struct outcome *outcomes; /* one for each row */
    due_spec spec;            /* of the row in hand */
    struct due_calendar calendar;
};

typedef bool row_step(struct arming *arming, const struct schedule_row *row,
                      struct outcome *outcome);

void count_past_row(struct arming_counts *counts, const struct schedule_row *row)
{
    if (counts->past++ == 0)
        counts->first_past_line = row->line;
}

static bool refuse_row(const struct arming *arming, const struct schedule_row *row, int code)
{
    report_failure("%s: line %u: %s", arming->schedule->name, row->line, due_explain(code));
    return false;
}

static int64_t utc_now(const struct arming *arming)
{
    return due_now_on(arming->client, DUE_UTC);
}

/* Returns the first deadline, or DUE_NEVER. */
static int64_t prepare_spec(struct arming *arming, const struct schedule_row *row)
{
    int64_t first_ns =
        schedule_row_spec(arming->schedule, row, utc_now(arming), &arming->spec, &arming->calendar);
    arming->spec.to = row->channel->id;
    arming->spec.flags |= arming->options.durable ? DUE_DURABLE : 0;
    return first_ns;
}

/* Whether the timer's calendar is the row's from now on. One that has just ended is in no way. */
static bool has_same_calendar(const struct arming *arming, due_timer timer)
{
    struct due_calendar armed;
    if (!calendar_of_timer(arming->client, timer, &armed))
        return true;
    unsigned char old[CALENDAR_MAX_SIZE], wanted[CALENDAR_MAX_SIZE];
    int64_t now_ns = utc_now(arming);
    size_t size = calendar_copy_from(&armed, now_ns, old);
    return size == calendar_copy_from(&arming->calendar, now_ns, wanted) &&
           memcmp(old, wanted, size) == 0;
}

/* Whether a timer that was armed from the row could be due at this time by now. */
static bool is_on_time(const struct arming *arming, int64_t at_ns, const struct schedule_row *row)
{
    if (at_ns <= row->at_ns || !row->every_ns)
        return at_ns == row->at_ns;
    return (at_ns - row->at_ns) % row->every_ns == 0 && at_ns - row->every_ns <= utc_now(arming);
}

/* Returns NULL, or how the pending timer's times differ from those of the row in hand. */
static const char *difference_in_time(const struct arming *arming, const due_info *pending,
                                      const struct schedule_row *row)
{
    const due_spec *spec = &pending->spec;
    if (!row->key_given)
        return NULL; /* the key vouches for them, and the timer may have been rearmed since */
    if (spec->until != row->until_ns)
        return "has another `until`";
    if (pending->has_calendar || row->cron) {
        bool same = pending->has_calendar && row->cron && has_same_calendar(arming, pending->timer);
        return same ? NULL : "has another schedule, zone or holidays";
    }
    bool same = spec->every == row->every_ns && is_on_time(arming, spec->at, row);
    return same ? NULL : "has another time";
}

/* Returns NULL, or how the pending timer falls short of the row in hand. */
static const char *difference(const struct arming *arming, const due_info *pending,
                              const struct schedule_row *row)
{
    const due_spec *spec = &pending->spec, *wanted = &arming->spec;
    if (wanted->flags & ~spec->flags & DUE_DURABLE)
        return "is not durable";
    if (wanted->flags & ~spec->flags & DUE_URGENT)
        return "is not urgent";
    if (!row->key_given)
        return NULL; /* the key vouches for the rest */
    if (spec->flags & ~wanted->flags & DUE_URGENT)
        return "is urgent";
    if (spec->tag != wanted->tag || spec->group != wanted->group ||
        spec->payload_size != wanted->payload_size ||
        (spec->payload_size && memcmp(spec->payload, wanted->payload, spec->payload_size) != 0))
        return "has another tag, group or payload";
    return difference_in_time(arming, pending, row);
}

/* A channel cannot be removed, so it is made only for rows that can be armed. */
static bool rehearse_row(struct arming *arming, const struct schedule_row *row)
{
    if (prepare_spec(arming, row) == DUE_NEVER)
        return true;
    int code = rehearse_arm(arming->client, &arming->spec);
    return code >= 0 || refuse_row(arming, row, code);
}

static bool compare_row(struct arming *arming, const struct schedule_row *row,
                        struct outcome *outcome)
{
    struct schedule_channel *channel = row->channel;
    if (!channel->id)
        due_find_channel(arming->client, channel->name, &channel->id);
    if (channel->id == DUE_NO_CHANNEL)
        return rehearse_row(arming, row);
    due_info pending;
    if (arming->options.replace ||
        due_find_key(arming->client, channel->id, row->key, &outcome->timer) < 0 ||
        due_lookup(arming->client, outcome->timer, &pending) < 0)
        return true;
    prepare_spec(arming, row);
    const char *cause = difference(arming, &pending, row);
    if (cause)
        report_failure("%s: line %u is already armed as timer %" PRIu64
                       ", which %s: pass --replace to arm it anew",
                       arming->schedule->name, row->line, outcome->timer, cause);
    return !cause;
}

static bool declare_row(struct arming *arming, const struct schedule_row *row,
                        __attribute__((unused)) struct outcome *outcome)
{
    struct schedule_channel *channel = row->channel;
    if (channel->id != DUE_NO_CHANNEL)
        return true;
    int code = due_declare_channel(arming->client, channel->name, &channel->id);
    if (code == 1)
        report_warning("created the channel '%s', which has had no reader yet", channel->name);
    return code >= 0 || refuse_row(arming, row, code);
}

/*
 * The key is looked up before the clock is read. If it is absent and the deadline is still ahead,
 * the timer of an earlier load cannot have fired, since none fires early.
 */
static bool add_row(struct arming *arming, const struct schedule_row *row, struct outcome *outcome)
{
    int code = DUE_EEXIST;
    if (due_find_key(arming->client, row->channel->id, row->key, &outcome->timer) < 0) {
        outcome->timer = 0;
        if (prepare_spec(arming, row) == DUE_NEVER) {
            count_past_row(arming->counts, row);
            return true;
        }
        code = due_arm(arming->client, &arming->spec, &outcome->timer);
    }
    outcome->is_new = code == 0;
    arming->counts->armed += code == 0;
    arming->counts->existing += code == DUE_EEXIST;
    return code == 0 || code == DUE_EEXIST || refuse_row(arming, row, code);
}

static void count_replaced(struct arming_counts *counts)
{
    counts->replaced++;
    counts->existing--;
}

static void cancel_past_row(struct arming *arming, const struct schedule_row *row, due_timer timer)
{
    if (due_cancel(arming->client, timer) < 0)
        return;
    report_warning("%s: line %u lies in the past, so timer %" PRIu64
                   ", which has another time, is cancelled",
                   arming->schedule->name, row->line, timer);
    count_replaced(arming->counts);
}

static bool replace_row(struct arming *arming, const struct schedule_row *row,
                        struct outcome *outcome)
{
    due_info pending;
    if (outcome->is_new || !outcome->timer ||
        due_lookup(arming->client, outcome->timer, &pending) < 0)
        return true;
    int64_t first_ns = prepare_spec(arming, row);
    bool is_one_shot = !row->cron && !row->every_ns;
    bool imminent = is_one_shot && first_ns - utc_now(arming) < replace_margin_ns &&
                    pending.spec.at == first_ns;
    if (first_ns == DUE_NEVER && difference_in_time(arming, &pending, row)) {
        cancel_past_row(arming, row, outcome->timer);
        return true;
    }
    if (first_ns == DUE_NEVER || imminent) {
        report_warning("%s: line %u is too near its time or past it, so timer %" PRIu64 " stays",
                       arming->schedule->name, row->line, outcome->timer);
        return true;
    }
    arming->spec.flags |= DUE_REPLACE;
    int code = due_arm(arming->client, &arming->spec, NULL);
    if (code == 0)
        count_replaced(arming->counts);
    return code == 0 || refuse_row(arming, row, code);
}

static bool for_each_row(struct arming *arming, const char *action, row_step *step)
{
    const struct schedule *schedule = arming->schedule;
    size_t done = 0;
    while (done < schedule->row_count && !interrupted &&
           step(arming, &schedule->rows[done], &arming->outcomes[done]))
        progress_show(action, ++done, schedule->row_count);
    progress_clear();
    if (interrupted && done < schedule->row_count)
        report_failure("interrupted");
    return done == schedule->row_count;
}

/* Rows that were there count too: the load that armed them may have died before its sync. */
static bool sync_if_durable(const struct arming *arming)
{
    int code = arming->options.durable ? due_sync(arming->client, sync_timeout_ns) : 0;
    if (code < 0)
        report_error(code);
    return code == 0;
}

static void take_back(const struct arming *arming)
{
    const struct arming_counts *counts = arming->counts;
    size_t cancelled = 0;
    for (size_t i = 0; i < arming->schedule->row_count; i++)
        if (arming->outcomes[i].is_new)
            cancelled += due_cancel(arming->client, arming->outcomes[i].timer) == 0;
    if (cancelled > 0)
        sync_if_durable(arming);
    if (cancelled == counts->armed && counts->replaced == 0)
        report_failure("nothing was loaded");
    else
        report_failure("no new row stays armed, but %zu had fired already and %zu were replaced",
                       counts->armed - cancelled, counts->replaced);
}

static void note_signal(__attribute__((unused)) int number)
{
    interrupted = true;
}

static void catch_signals(void)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        if (signal(numbers[i], note_signal) == SIG_IGN) /* as under nohup */
            signal(numbers[i], SIG_IGN);
    signal(SIGPIPE, SIG_IGN); /* a closed stderr must not end the load halfway */
}

bool arm_schedule(due_client *client, const struct schedule *schedule,
                  struct arming_options options, struct arming_counts *out)
{
    size_t size = (schedule->row_count + 1) * sizeof(struct outcome);
    struct arming arming = {client, schedule, options, out,
                            memset(must_allocate(NULL, size), 0, size)};
    *out = (struct arming_counts){0};
    catch_signals();
    bool loaded = for_each_row(&arming, "comparing", compare_row) &&
                  for_each_row(&arming, "declaring", declare_row) &&
                  for_each_row(&arming, "arming", add_row) &&
                  (!options.replace || for_each_row(&arming, "replacing", replace_row)) &&
                  sync_if_durable(&arming);
    if (!loaded)
        take_back(&arming);
    free(arming.outcomes);
    return loaded;
}
