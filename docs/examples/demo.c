/*
 * An order workflow across three processes, which demo.sh starts:
 *
 *     demo gateway | demo exchange      and      demo risk
 *
 * The gateway arms a timeout for each order that it sends. The exchange acknowledges most orders by
 * cancelling that timer. The risk process gets the timeouts of the rest, and measures them.
 */
#include <duering.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { ORDERS = 20000, ORDERS_PER_MS = 8, IGNORED_PERCENT = 10, TIMEOUT_NS = 50000000 };
enum { TAG_END = 0 }; /* any other tag is an order's number */

struct order {
    uint64_t number;
    due_timer timeout;
};

static int check(int code, const char *action)
{
    if (code >= 0)
        return code;
    fprintf(stderr, "demo: cannot %s: %s\n", action, due_explain(code));
    exit(EXIT_FAILURE);
}

/* The risk process makes its channel when it starts. */
static due_channel await_risk(due_client *client)
{
    due_channel risk;
    int code;
    for (int tries = 0; (code = due_find_channel(client, "risk", &risk)) < 0 && tries < 3000;
         tries++)
        usleep(10000);
    check(code, "find the risk process");
    return risk;
}

static int run_gateway(due_client *client)
{
    due_channel risk = await_risk(client);
    for (struct order order = {.number = 1}; order.number <= ORDERS; order.number++) {
        const due_spec timeout = {.after = TIMEOUT_NS, .to = risk, .tag = order.number};
        check(due_arm(client, &timeout, &order.timeout), "arm a timeout");
        if (write(STDOUT_FILENO, &order, sizeof order) != sizeof order)
            return EXIT_FAILURE;
        if (order.number % ORDERS_PER_MS == 0)
            usleep(1000);
    }
    return EXIT_SUCCESS;
}

static int run_exchange(due_client *client)
{
    uint64_t acknowledged = 0;
    for (struct order order; fread(&order, sizeof order, 1, stdin) == 1;) {
        /* A cancel that succeeds is definite. If it fails, the timeout won the race. */
        if (random() % 100 >= IGNORED_PERCENT && due_cancel(client, order.timeout) == 0)
            acknowledged++;
    }
    /* Events come in order, so this one follows every timeout. */
    const due_spec end = {.after = TIMEOUT_NS,
                          .to = await_risk(client),
                          .tag = TAG_END,
                          .payload = &acknowledged,
                          .payload_size = sizeof acknowledged};
    check(due_arm(client, &end, NULL), "announce the end");
    return EXIT_SUCCESS;
}

static int ascending(const void *left, const void *right)
{
    const int64_t *a = left;
    const int64_t *b = right;
    return (*a > *b) - (*a < *b);
}

static void print_histogram(const int64_t *sorted_ns, int count)
{
    static const struct {
        const char *label;
        int64_t below_ns;
    } rows[] = {
        {"early", 0},       {"< 100 ns", 100},    {"< 250 ns", 250},   {"< 1 us", 1000},
        {"< 10 us", 10000}, {"< 100 us", 100000}, {"< 1 ms", 1000000}, {"later", DUE_NEVER},
    };
    static const char bar[] = "##################################################";
    puts("\nLateness of the timeouts, by the risk process's own clock:");
    for (int row = 0, next = 0; row < (int)(sizeof rows / sizeof *rows); row++) {
        int first = next;
        while (next < count && sorted_ns[next] < rows[row].below_ns)
            next++;
        int width = ((next - first) * (int)strlen(bar) + count - 1) / count;
        printf("  %9s %6d  %.*s\n", rows[row].label, next - first, width, bar);
    }
    printf("  p50 %" PRId64 " ns, p90 %" PRId64 " ns, p99 %" PRId64 " ns, max %" PRId64 " ns\n",
           sorted_ns[count / 2], sorted_ns[count * 9 / 10], sorted_ns[count * 99 / 100],
           sorted_ns[count - 1]);
}

static int report(uint64_t acknowledged, int64_t *late_ns, int timeouts)
{
    int64_t unaccounted = ORDERS - (int64_t)acknowledged - timeouts;
    printf("%d orders: %" PRIu64 " acknowledged, %d timed out, %" PRId64 " unaccounted for.\n",
           ORDERS, acknowledged, timeouts, unaccounted);
    if (timeouts == 0)
        return EXIT_FAILURE;
    qsort(late_ns, (size_t)timeouts, sizeof *late_ns, ascending);
    print_histogram(late_ns, timeouts);
    return unaccounted == 0 && late_ns[0] >= 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int run_risk(due_client *client)
{
    static int64_t late_ns[ORDERS + 1];
    for (int timeouts = 0; timeouts <= ORDERS;) {
        due_event event;
        if (check(due_wait(client, &event, 1, DUE_NEVER), "wait for a timeout") == 0)
            continue;
        int64_t now = due_now(client);
        if (event.tag == TAG_END) {
            uint64_t acknowledged;
            memcpy(&acknowledged, event.payload, sizeof acknowledged);
            return report(acknowledged, late_ns, timeouts);
        }
        late_ns[timeouts++] = now - event.at;
    }
    fputs("demo: more timeouts than orders\n", stderr);
    return EXIT_FAILURE;
}

int main(int argc, char **argv)
{
    const char *role = argc == 2 ? argv[1] : "";
    int (*run)(due_client *) = strcmp(role, "gateway") == 0    ? run_gateway
                               : strcmp(role, "exchange") == 0 ? run_exchange
                               : strcmp(role, "risk") == 0     ? run_risk
                                                               : NULL;
    if (!run) {
        fputs("Usage: demo gateway|exchange|risk\n", stderr);
        return 2;
    }
    due_client *client;
    check(due_open(NULL, run == run_risk ? "risk" : NULL, NULL, &client), "attach");
    int status = run(client);
    due_close(client);
    return status;
}
