/* duering top: a live view of an instance, or a stream of its snapshots. */
#include <curses.h>
#include <poll.h>
#include <unistd.h>

#include "io/cli/commands.h"
#include "io/cli/output.h"
#include "io/cli/signals.h"
#include "io/monitor/monitor.h"
#include "io/monitor/report.h"
#include "io/monitor/screen.h"

#define SHORTEST_INTERVAL_NS (100 * MILLISECOND) /* the daemon renews its CPU time this often */

static void take_key(struct view *view, int key)
{
    if (key == 'q' || key == 'Q')
        stop_requested = true;
    else if (key == KEY_UP || key == 'k')
        view->move--;
    else if (key == KEY_DOWN || key == 'j')
        view->move++;
    else if (key == KEY_PPAGE || key == KEY_NPAGE)
        view->move += (key == KEY_NPAGE ? LINES : -LINES) / 3;
    else if (key == KEY_HOME || key == KEY_END)
        view->move = key == KEY_END ? MAX_CHANNELS : -MAX_CHANNELS;
    else if (key == 's')
        view->order = (view->order + 1) % SORT_ORDERS;
    else if (key == 'w')
        view->whole_life = !view->whole_life;
}

static int show(struct monitor *monitor, uint64_t count)
{
    if (!screen_open())
        return report_failure("cannot draw on this terminal: check $TERM, or use `duering stat`");
    struct view view = {0};
    while (!stop_requested && count) {
        screen_draw(&view, &monitor->observer.snapshot,
                    monitor->status < 0 ? due_explain(monitor->status) : NULL);
        struct pollfd keyboard = {STDIN_FILENO, POLLIN};
        if (poll(&keyboard, 1, monitor_wait_ms(monitor)) > 0 && keyboard.revents & ~POLLIN)
            break; /* the terminal has gone */
        for (int key; (key = getch()) != ERR;)
            take_key(&view, key);
        count -= monitor_tick(monitor);
    }
    screen_close();
    return EXIT_SUCCESS;
}

static int stream(struct monitor *monitor, uint64_t count)
{
    while (!stop_requested && count && flush_output()) {
        poll(NULL, 0, monitor_wait_ms(monitor));
        if (monitor_tick(monitor)) {
            print_snapshot_json(&monitor->observer.snapshot);
            count--;
        }
    }
    return EXIT_SUCCESS;
}

int command_top(int argc, char **argv)
{
    SCOPED_MONITOR(monitor);
    bool json = false;
    uint64_t count = UINT64_MAX;
    struct flag flags[] = {
        {"interval", FLAG_DURATION, &monitor.interval_ns, "DURATION",
         "between samples (default: 1s)"},
        {"count", FLAG_U64, &count, "N", "exit after N samples", .positive = true},
        MONITOR_FLAGS(monitor),
        {"json", FLAG_SWITCH, &json, NULL, "print each sample as a line of JSON instead"},
        {0},
    };
    const struct usage usage = {
        NULL, "Shows channels, rates, lateness, the daemon's load and alerts. q quits.", 0, 0,
        flags};
    parse_arguments(argc, argv, &usage);
    if (monitor.interval_ns < SHORTEST_INTERVAL_NS)
        return usage_error("--interval must be at least 100ms");
    if (!json && !(isatty(STDIN_FILENO) && isatty(STDOUT_FILENO)))
        return report_failure("this needs a terminal: add --json, or use `duering stat`");

    int status = monitor_start(&monitor);
    if (status)
        return status;
    stop_on_signals();
    return (json ? stream : show)(&monitor, count);
}
