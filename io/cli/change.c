/* duering cancel, ack, rearm and group: changes to pending timers, on disk before they exit 0. */
#include <inttypes.h>
#include <limits.h>

#include "io/cli/attach.h"
#include "io/cli/clocks.h"
#include "io/cli/commands.h"
#include "io/cli/flags.h"
#include "io/cli/output.h"

static due_timer timer_operand(const char *text)
{
    due_timer timer = 0;
    take_operand(&(struct flag){"timer id", FLAG_U64, &timer}, text);
    return timer;
}

static int conclude(due_client *client, int code)
{
    return code < 0 ? report_refusal(code) : sync_changes(client);
}

/* Changes nothing if an id is malformed, but goes on past a timer that is not pending. */
static int change_each(const char *instance, char **ids, int (*change)(due_client *, due_timer))
{
    for (char **id = ids; *id; id++)
        timer_operand(*id);
    SCOPED_CLIENT *client = NULL;
    int status = attach_briefly(instance, &client);
    if (status)
        return status;
    for (char **id = ids; *id; id++) {
        int code = change(client, timer_operand(*id));
        if (code < 0)
            status = report_failure("timer %s: %s", *id, due_explain(code));
    }
    return sync_changes(client) ? EXIT_FAILURE : status;
}

static int cancel_key(due_client *client, const char *channel_name, uint64_t key)
{
    due_channel channel;
    int code = due_find_channel(client, channel_name, &channel);
    return code < 0 ? code : due_cancel_key(client, channel, key);
}

int command_cancel(int argc, char **argv)
{
    const char *instance = NULL;
    const char *channel = NULL;
    uint64_t key = 0;
    uint64_t group = 0;
    struct flag flags[] = {
        {"key", FLAG_U64, &key, "N", "the timer that has this key", .positive = true},
        {"to", FLAG_TEXT, &channel, "CHANNEL", "the key's channel"},
        {"group", FLAG_U64, &group, "N", "every timer of this group", .positive = true},
        NAME_FLAG(&instance),
        {0},
    };
    const struct usage usage = {"(ID... | --key N --to CHANNEL | --group N)",
                                "Cancels timers. After exit 0 their events are never delivered.", 0,
                                INT_MAX, flags};
    char **ids = parse_arguments(argc, argv, &usage);
    if (!key != !channel)
        return usage_error("--key and --to go together");
    if (!!*ids + !!key + !!group != 1)
        return usage_error("give one of: timer ids, --key with --to, --group");
    if (*ids)
        return change_each(instance, ids, due_cancel);

    SCOPED_CLIENT *client = NULL;
    int status = attach_briefly(instance, &client);
    if (status)
        return status;
    return conclude(client,
                    key ? cancel_key(client, channel, key) : due_cancel_group(client, group));
}

int command_ack(int argc, char **argv)
{
    const char *instance = NULL;
    const struct usage usage = {
        "ID...", "Ends held events. A repeating timer goes on to its next occurrence.", 1, INT_MAX,
        (struct flag[]){NAME_FLAG(&instance), {0}}};
    char **ids = parse_arguments(argc, argv, &usage);
    return change_each(instance, ids, due_ack);
}

static int rearm_at(due_client *client, due_timer timer, int64_t utc_ns)
{
    due_info info;
    int code = due_lookup(client, timer, &info);
    return code < 0 ? code
                    : due_rearm(client, timer, utc_to_clock(utc_ns, clock_offset(info.spec.clock)));
}

int command_rearm(int argc, char **argv)
{
    const char *instance = NULL;
    int64_t after_ns = -1;
    int64_t at_ns = -1;
    struct flag flags[] = {
        {"after", FLAG_DURATION, &after_ns, "DURATION", "fire this long from now"},
        {"at", FLAG_TIME, &at_ns, "TIME", "fire at this RFC 3339 time"},
        NAME_FLAG(&instance),
        {0},
    };
    const struct usage usage = {
        "ID (--after D | --at TIME)",
        "Moves a timer's deadline, or a periodic timer's whole grid. Its id and clock stay.", 1, 1,
        flags};
    due_timer timer = timer_operand(*parse_arguments(argc, argv, &usage));
    if ((after_ns < 0) == (at_ns < 0))
        return usage_error("give either --after or --at");

    SCOPED_CLIENT *client = NULL;
    int status = attach_briefly(instance, &client);
    if (status)
        return status;
    return conclude(client, at_ns < 0 ? due_rearm_after(client, timer, after_ns)
                                      : rearm_at(client, timer, at_ns));
}

#define GROUP_ACTIONS "close|reopen|urgent|normal"
enum group_action { GROUP_CLOSE, GROUP_REOPEN, GROUP_URGENT, GROUP_NORMAL };

static int change_group(due_client *client, uint64_t group, enum group_action action)
{
    if (action == GROUP_CLOSE)
        return due_close_group(client, group);
    if (action == GROUP_REOPEN)
        return due_reopen_group(client, group);
    int timers = due_set_group_urgent(client, group, action == GROUP_URGENT);
    if (timers == 0)
        report_warning("group %" PRIu64 " has no timers", group);
    return timers;
}

int command_group(int argc, char **argv)
{
    const char *instance = NULL;
    const struct usage usage = {
        GROUP_ACTIONS " GROUP",
        "close cancels a group's timers and refuses new ones until reopen: the kill switch.\n"
        "urgent and normal set the priority of the timers that it has now.",
        2, 2, (struct flag[]){NAME_FLAG(&instance), {0}}};
    char **operands = parse_arguments(argc, argv, &usage);
    enum group_action action = GROUP_CLOSE;
    uint64_t group = 0;
    take_operand(&(struct flag){"action", FLAG_CHOICE, &action, GROUP_ACTIONS}, operands[0]);
    take_operand(&(struct flag){"group", FLAG_U64, &group, .positive = true}, operands[1]);

    SCOPED_CLIENT *client = NULL;
    int status = attach_briefly(instance, &client);
    return status ? status : conclude(client, change_group(client, group, action));
}
