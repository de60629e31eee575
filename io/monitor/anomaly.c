/* Puts anomalies into words. */
#include "io/monitor/anomaly.h"

#include <stdarg.h>
#include <stdio.h>

#include "io/monitor/figures.h"

#define NUMBER(value) format_value(value, UNIT_NUMBER, VALUE_TEXT)
#define DURATION(value) format_value(value, UNIT_NS, VALUE_TEXT)

const char *anomaly_name(enum anomaly kind)
{
    static const char *const names[ANOMALY_KINDS] = {
        [NO_DAEMON] = "no_daemon",
        [DAEMON_STALLED] = "daemon_stalled",
        [JOURNAL_FAILING] = "journal_failing",
        [TABLE_FILLING] = "table_filling",
        [NO_READER] = "no_reader",
        [READER_STALLED] = "reader_stalled",
        [READER_BEHIND] = "reader_behind",
        [HELD_TOO_LONG] = "held_too_long",
        [LATENESS_HIGH] = "lateness_high",
        [ARM_RATE_HIGH] = "arm_rate_high",
        [ARM_RATE_LOW] = "arm_rate_low",
    };
    return names[kind];
}

__attribute__((format(printf, 2, 3))) static void say(struct finding *finding, const char *format,
                                                      ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(finding->text, sizeof finding->text, format, arguments);
    va_end(arguments);
}

static void explain_instance(struct finding *finding, const struct snapshot *s)
{
    if (finding->kind == NO_DAEMON)
        say(finding, "no daemon serves: start one with `duering serve`");
    else if (finding->kind == DAEMON_STALLED)
        say(finding, "the daemon has not ticked for %s", DURATION(s->heartbeat_age_ns));
    else if (finding->kind == JOURNAL_FAILING)
        say(finding, "durable timers have not reached the disk for %s: %s",
            DURATION(s->journal.lag_ns), s->journal.error);
    else if (quota_is_nearly_used(s))
        say(finding, "a client has %s of its %s slots: see --quota and `duering grow`",
            NUMBER(s->quota_used), NUMBER(s->quota));
    else if (s->full_in_ns == UNKNOWN)
        say(finding, "%s of %s slots are used: see `duering grow`", NUMBER(s->slots_used),
            NUMBER(s->slots));
    else
        say(finding, "%s of %s slots are used; arms may fail in %s", NUMBER(s->slots_used),
            NUMBER(s->slots), DURATION(s->full_in_ns));
}

static void explain_channel(struct finding *finding, const struct channel_snapshot *channel)
{
    const struct census *census = &channel->activity.census;
    switch (finding->kind) {
    case HELD_TOO_LONG:
        say(finding, "%s unacknowledged, the oldest for %s", NUMBER(census->held),
            DURATION(census->oldest_held_ns));
        break;
    case LATENESS_HIGH:
        say(finding, "lateness p50 %s, p90 %s; usually %s, %s",
            DURATION(channel->judged_lateness.p50_ns), DURATION(channel->judged_lateness.p90_ns),
            DURATION(channel->usual_lateness.p50_ns), DURATION(channel->usual_lateness.p90_ns));
        break;
    case ARM_RATE_HIGH:
    case ARM_RATE_LOW:
        say(finding, "%s arms a second; usually %s", NUMBER(channel->activity.recent.arm_rate),
            NUMBER(channel->usual_arm_rate));
        break;
    default:
        say(finding, "%s; %s overdue by up to %s",
            finding->kind == NO_READER        ? "no reader"
            : finding->kind == READER_STALLED ? "reader not polling"
                                              : "reader behind",
            NUMBER(census->overdue), DURATION(census->oldest_overdue_ns));
    }
}

bool next_finding(const struct snapshot *snapshot, struct finding *finding)
{
    while (finding->cursor < (snapshot->channel_count + 1) * ANOMALY_KINDS) {
        uint32_t number = finding->cursor / ANOMALY_KINDS;
        const struct channel_snapshot *channel = number ? &snapshot->channels[number - 1] : NULL;
        finding->kind = finding->cursor++ % ANOMALY_KINDS;
        if (!has_anomaly(channel ? channel->anomalies : snapshot->anomalies, finding->kind))
            continue;
        finding->channel = channel ? channel->name : NULL;
        if (channel)
            explain_channel(finding, channel);
        else
            explain_instance(finding, snapshot);
        return true;
    }
    return false;
}
