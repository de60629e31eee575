/* duering listen: reads a channel, and claims no event that it does not go on to print. */
#include <inttypes.h>
#include <poll.h>
#include <sys/param.h>
#include <unistd.h>

#include "core/nanos.h"
#include "io/cli/attach.h"
#include "io/cli/clocks.h"
#include "io/cli/commands.h"
#include "io/cli/details.h"
#include "io/cli/flags.h"
#include "io/cli/output.h"
#include "io/cli/signals.h"
#include "io/cli/values.h"

enum { BATCH = 64 };

/* Bounds the wait for a signal that came just before it. */
enum { LONGEST_SLEEP_NS = 250 * MILLISECOND };

struct listener {
    due_client *client;
    bool json;
    bool leave_held;
    uint64_t wanted; /* 0: no limit */
    uint64_t printed;
    int64_t end_ns;
    int64_t daemon_lost_ns; /* 0 while one serves */
    bool acknowledged;
};

static void print_event(const due_event *event, int64_t late_ns, bool json)
{
    const struct detail details[] = {
        {"key", DETAIL_NUMBER, event->key},
        {"group", DETAIL_NUMBER, event->group},
        {"occurrence", DETAIL_NUMBER, event->occurrence},
        {"missed", DETAIL_NUMBER, event->missed},
        {"last", DETAIL_MARK, event->flags & DUE_EVENT_LAST},
        {"urgent", DETAIL_MARK, event->flags & DUE_EVENT_URGENT},
        {"expired", DETAIL_MARK, event->flags & DUE_EVENT_EXPIRED},
        {"inherited", DETAIL_MARK, event->flags & DUE_EVENT_INHERITED},
        {"restored", DETAIL_MARK, event->flags & DUE_EVENT_RESTORED},
        {"held", DETAIL_MARK, event->flags & DUE_EVENT_HELD},
        {"deliveries", DETAIL_NUMBER, event->flags & DUE_EVENT_HELD ? event->deliveries : 0},
        {"owner_died", DETAIL_MARK, event->reason == DUE_REASON_DIED},
        {"owner_closed", DETAIL_MARK, event->reason == DUE_REASON_CLOSED},
        {0},
    };
    int64_t utc_ns = shift_time(event->at, -clock_offset(event->clock));
    if (!json) {
        printf("%s timer=%" PRIu64 " tag=%" PRIu64 " late=%s", format_time(utc_ns, VALUE_TEXT),
               event->timer, event->tag, format_duration(late_ns, VALUE_TEXT));
        print_details(details, event->payload, event->payload_size);
        return;
    }
    json_object *object = json_object_new_object();
    json_add_timer(object, event->timer);
    json_add_uint(object, "tag", event->tag);
    json_add_int(object, "at_ns", event->at);
    json_add_text(object, "clock", clock_name(event->clock));
    json_add_text(object, "time", format_time(utc_ns, VALUE_TEXT));
    json_add_int(object, "late_ns", late_ns);
    json_add_payload(object, event->payload, event->payload_size);
    json_add_details(object, details);
    print_json(object);
}

static void acknowledge(struct listener *listener, const due_event *event)
{
    if (listener->leave_held || !(event->flags & DUE_EVENT_HELD))
        return;
    int code = due_ack(listener->client, event->timer);
    listener->acknowledged |= code >= 0;
    if (code < 0 && code != DUE_ENOTPENDING)
        report_warning("timer %" PRIu64 " stays held: %s", event->timer, due_explain(code));
}

static int pass_on_due_events(struct listener *listener)
{
    due_event events[BATCH];
    int64_t late_ns[BATCH];
    uint64_t room = listener->wanted ? listener->wanted - listener->printed : BATCH;
    int count = due_poll(listener->client, events, (int)MIN(room, BATCH));
    if (count <= 0)
        return count < 0 ? report_error(count) : EXIT_SUCCESS;
    for (int i = 0; i < count; i++)
        late_ns[i] = shift_time(due_now_on(NULL, events[i].clock), -events[i].at);
    for (int i = 0; i < count; i++)
        print_event(&events[i], late_ns[i], listener->json);
    if (!flush_output())
        return EXIT_FAILURE;
    for (int i = 0; i < count; i++)
        acknowledge(listener, &events[i]);
    listener->printed += (uint64_t)count;
    return EXIT_SUCCESS;
}

static void watch_daemon(struct listener *listener, bool just_died)
{
    due_health_report health;
    if (just_died) {
        listener->daemon_lost_ns = due_now(listener->client);
        report_warning("the daemon is gone; waiting for the next one");
    } else if (listener->daemon_lost_ns) {
        int64_t gone_ns = due_now(listener->client) - listener->daemon_lost_ns;
        if (due_health(listener->client, &health) >= 0 && health.heartbeat_age_ns < gone_ns) {
            listener->daemon_lost_ns = 0;
            report_warning("a daemon serves again");
        }
    }
}

/* Watches stdout as well: once a pipe's reader has left, a claimed event would be lost. */
static int sleep_until_due(struct listener *listener)
{
    int64_t sleep_ns = due_before_sleep(listener->client);
    if (sleep_ns < 0 && sleep_ns != DUE_ENODAEMON)
        return report_error((int)sleep_ns);
    watch_daemon(listener, sleep_ns == DUE_ENODAEMON);

    int64_t left_ns = listener->end_ns - due_now(listener->client);
    struct timespec timeout = {.tv_nsec = MAX(0, MIN(MIN(sleep_ns, left_ns), LONGEST_SLEEP_NS))};
    struct pollfd watched[] = {{STDOUT_FILENO}, {due_fd(listener->client), POLLIN}};
    if (ppoll(watched, 2, &timeout, NULL) > 0 && watched[0].revents)
        return report_failure("nobody reads the output any more");
    return EXIT_SUCCESS;
}

static int judge_early_end(const struct listener *listener)
{
    if (listener->wanted)
        return report_failure("%s after %" PRIu64 " of %" PRIu64 " events",
                              stop_requested ? "stopped" : "timed out", listener->printed,
                              listener->wanted);
    if (listener->daemon_lost_ns && !stop_requested)
        return report_failure("timed out with no daemon serving");
    return EXIT_SUCCESS;
}

static int follow_channel(struct listener *listener)
{
    do {
        int status = sleep_until_due(listener);
        if (!status)
            status = pass_on_due_events(listener);
        if (status || (listener->wanted && listener->printed == listener->wanted))
            return status;
    } while (!stop_requested && due_now(listener->client) < listener->end_ns);
    return judge_early_end(listener);
}

int command_listen(int argc, char **argv)
{
    const char *instance = NULL;
    bool take = false;
    int64_t timeout_ns = DUE_NEVER;
    struct listener listener = {0};
    struct flag flags[] = {
        {"count", FLAG_U64, &listener.wanted, "N", "exit after N events; 1 if fewer come",
         .positive = true},
        {"timeout", FLAG_DURATION, &timeout_ns, "DURATION", "exit after this long in all",
         .positive = true},
        {"take", FLAG_SWITCH, &take, NULL, "even a channel that an application has read"},
        {"no-ack", FLAG_SWITCH, &listener.leave_held, NULL, "leave held events unacknowledged"},
        NAME_FLAG(&instance),
        JSON_FLAG(&listener.json),
        {0},
    };
    const struct usage usage = {
        "CHANNEL", "Consumes a channel's events, and prints a line for each.", 1, 1, flags};
    const char *channel = *parse_arguments(argc, argv, &usage);

    stop_on_signals();
    SCOPED_CLIENT *client = NULL;
    const due_options options = {.flags = DUE_OPEN_LAZY | (take ? 0 : DUE_OPEN_GUEST)};
    int code = due_open(instance, channel, &options, &client);
    if (code == DUE_EEXIST)
        return report_failure("an application has read channel '%s'; --take consumes its events",
                              channel);
    if (code < 0)
        return report_refusal(code);

    listener.client = client;
    listener.end_ns = shift_time(timeout_ns, due_now(client));
    int status = follow_channel(&listener);
    return listener.acknowledged && sync_changes(client) ? EXIT_FAILURE : status;
}
