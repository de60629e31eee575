/*
 * Learned retries against tuned exponential back-off, on the simulated clock. Tasks arrive at
 * random and call a service that has outages. Back-off is tuned by grid search on one set of seeds;
 * every policy is then judged on others, the learner starting from nothing each time.
 */
#include <duering.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#define SECOND 1e9
#define MIN_DELAY_S 0.1
#define MAX_DELAY_S 300.0
#define ATTEMPT_COST_S 1.0
#define MAX_ATTEMPTS 20
#define GIVE_UP_COST_S (MAX_DELAY_S * MAX_ATTEMPTS)
#define COUNT(array) (sizeof(array) / sizeof *(array))

enum { TASKS_MAX = 4000, OUTAGES = 400 };

typedef struct sample {
    int first_seed, runs, tasks;
} sample;

/* Tuning takes many short runs, so that it meets the rare long outages too. */
static const sample tuning = {1, 30, 400};
static const sample judging = {1000, 30, TASKS_MAX};

typedef struct random_stream {
    unsigned short state[3];
} random_stream;

static double uniform(random_stream *stream)
{
    return erand48(stream->state);
}

static double exponential(random_stream *stream, double mean)
{
    return -mean * log(1 - uniform(stream));
}

/* ---- Outage patterns: each gives the length of one outage, in seconds ---- */

static double blips(random_stream *stream, double progress)
{
    (void)progress;
    return exponential(stream, 0.5);
}

static double restarts(random_stream *stream, double progress)
{
    (void)progress;
    return 40 + 10 * uniform(stream);
}

static double blips_and_failovers(random_stream *stream, double progress)
{
    return uniform(stream) < 0.9 ? blips(stream, progress) : 110 + 20 * uniform(stream);
}

static double heavy_tail(random_stream *stream, double progress)
{
    (void)progress;
    return fmin(1 / pow(1 - uniform(stream), 1 / 1.2), 1800);
}

static double lockout(random_stream *stream, double progress)
{
    (void)progress;
    return 58 + 2 * uniform(stream);
}

static double settlement(random_stream *stream, double progress)
{
    (void)progress;
    return uniform(stream) < 0.7 ? 2 + uniform(stream) : 20 + 5 * uniform(stream);
}

static double shifting(random_stream *stream, double progress)
{
    return (int)(progress * 4) % 2 ? blips(stream, progress) : lockout(stream, progress);
}

typedef struct pattern {
    const char *name;
    double (*length_s)(random_stream *stream, double progress);
    bool shared; /* tasks run into outages of the service, or each starts one of its own */
} pattern;

static const pattern patterns[] = {
    {"blips", blips, true},
    {"restarts", restarts, true},
    {"blips-and-failovers", blips_and_failovers, true},
    {"heavy-tail", heavy_tail, true},
    {"lockout", lockout, false},
    {"settlement", settlement, false},
    {"shifting", shifting, false},
};

/* Only tasks whose first attempt fails are made: the others cost every policy the same. */
typedef struct workload {
    int tasks;
    int64_t arrives_ns[TASKS_MAX];
    int64_t recovers_ns[TASKS_MAX];
} workload;

static void make_private_outages(workload *work, const pattern *kind, random_stream *stream)
{
    double now_s = 1;
    for (int task = 0; task < work->tasks; task++) {
        now_s += exponential(stream, 5);
        double length_s = kind->length_s(stream, (double)task / work->tasks);
        work->arrives_ns[task] = (int64_t)(now_s * SECOND);
        work->recovers_ns[task] = (int64_t)((now_s + length_s) * SECOND) + 1;
    }
}

/* Tasks arrive evenly through the time that is down, so a long outage catches more of them. */
static void make_shared_outages(workload *work, const pattern *kind, random_stream *stream)
{
    double length_s[OUTAGES];
    double down_s = 0;
    for (int outage = 0; outage < OUTAGES; outage++)
        down_s += length_s[outage] = kind->length_s(stream, (double)outage / OUTAGES);
    int outage = 0;
    double passed_s = 0;
    for (int task = 0; task < work->tasks; task++) {
        double at_s = down_s * (task + uniform(stream)) / work->tasks;
        while (outage < OUTAGES - 1 && passed_s + length_s[outage] <= at_s)
            passed_s += length_s[outage++];
        double up_s = (outage + 1) * 3600.0;
        work->arrives_ns[task] = (int64_t)((up_s + at_s) * SECOND);
        work->recovers_ns[task] = (int64_t)((up_s + passed_s + length_s[outage]) * SECOND) + 1;
    }
}

/* ---- One policy on one pattern ---- */

typedef struct score {
    double tasks, attempts, waited_s, gave_up;
} score;

typedef struct trial {
    workload work;
    due_retrier *retrier;
    score *score;
} trial;

static int64_t must(int64_t code)
{
    if (code >= 0)
        return code;
    fprintf(stderr, "retries: %s\n", due_explain((int)code));
    exit(1);
}

static void attempt(due_client *client, const due_event *event, void *context)
{
    trial *run = context;
    int64_t now_ns = due_now(client);
    if (now_ns >= run->work.recovers_ns[event->tag])
        must(due_retry_succeeded(client, run->retrier, event, 0));
    else if (must(due_retry_failed(client, run->retrier, event, 0)) == 0)
        run->score->gave_up++;
    else
        return;
    run->score->tasks++;
    run->score->attempts += event->deliveries;
    run->score->waited_s += (double)(now_ns - run->work.arrives_ns[event->tag]) / SECOND;
}

static void play(const pattern *kind, due_retry_policy policy, unsigned short seed, int tasks,
                 score *total)
{
    static trial run;
    random_stream stream = {{0x330e, seed, (unsigned short)(seed * 40503U)}};
    run.work.tasks = tasks;
    (kind->shared ? make_shared_outages : make_private_outages)(&run.work, kind, &stream);
    run.score = total;
    policy.seed = seed;
    must(due_retrier_open(&policy, &run.retrier));

    due_sim *sim;
    due_client *client;
    must(due_sim_open(&(due_sim_options){.start = 1, .timers = 4 * TASKS_MAX, .clients = 2}, &sim));
    must(due_sim_attach(sim, "tasks", &client));
    must(due_sim_set_handler(client, attempt, &run));
    for (int task = 0; task < tasks; task++) {
        due_spec spec = {.at = run.work.arrives_ns[task], .tag = (uint64_t)task, .flags = DUE_ACK};
        must(due_arm(client, &spec, NULL));
    }
    must(due_sim_advance(sim, run.work.arrives_ns[tasks - 1] + (int64_t)(GIVE_UP_COST_S * SECOND)));
    due_close(client);
    due_sim_close(sim);
    due_retrier_close(run.retrier);
}

static score measure(const pattern *kind, const due_retry_policy *policy, sample size)
{
    score total = {0};
    for (int run = 0; run < size.runs; run++)
        play(kind, *policy, (unsigned short)(size.first_seed + run), size.tasks, &total);
    return total;
}

/* What the tuning and the learner both minimise, in seconds a task. */
static double cost_s(score total)
{
    return (total.waited_s + ATTEMPT_COST_S * (total.attempts - total.tasks) +
            GIVE_UP_COST_S * total.gave_up) /
           total.tasks;
}

/* ---- Tuning and judging ---- */

static due_retry_policy bounded_policy(double first_s, double factor, double cap_s, uint32_t flags)
{
    return (due_retry_policy){
        .min_delay = (int64_t)(first_s * SECOND),
        .max_delay = (int64_t)(fmax(cap_s, first_s) * SECOND),
        .attempt_cost = (int64_t)(ATTEMPT_COST_S * SECOND),
        .factor = factor,
        .jitter = flags ? 0.5 : 0.1, /* the learner's plan applies a fifth of its jitter */
        .max_attempts = MAX_ATTEMPTS,
        .flags = flags,
    };
}

static const double first_delays_s[] = {MIN_DELAY_S, 0.25, 0.5, 1, 2, 3, 5, 8, 15, 30, 60};
static const double factors[] = {1, 1.1, 1.25, 1.5, 2, 3, 7};
static const double caps_s[] = {10, 25, 66, 130, MAX_DELAY_S};
enum { GRID = COUNT(first_delays_s) * COUNT(factors) * COUNT(caps_s) };

static due_retry_policy grid_policy(size_t point)
{
    return bounded_policy(first_delays_s[point / COUNT(caps_s) / COUNT(factors)],
                          factors[point / COUNT(caps_s) % COUNT(factors)],
                          caps_s[point % COUNT(caps_s)], 0);
}

static due_retry_policy cheapest(const double *costs)
{
    size_t best = 0;
    for (size_t point = 1; point < GRID; point++)
        if (costs[point] < costs[best])
            best = point;
    return grid_policy(best);
}

static void judge(const pattern *kind, const char *name, const due_retry_policy *policy)
{
    score total = measure(kind, policy, judging);
    printf("%-20s %-15s %8.2f %9.2f %8.0f %8.2f", kind->name, name, total.attempts / total.tasks,
           total.waited_s / total.tasks, total.gave_up, cost_s(total));
    if (!policy->flags)
        printf("   %g s x %g, up to %g s", (double)policy->min_delay / SECOND, policy->factor,
               (double)policy->max_delay / SECOND);
    putchar('\n');
}

int main(void)
{
    due_retry_policy tuned[COUNT(patterns)];
    double overall[GRID] = {0}; /* the logarithm of the product, so that no pattern dominates */
    for (size_t i = 0; i < COUNT(patterns); i++) {
        double costs[GRID];
        for (size_t point = 0; point < GRID; point++) {
            due_retry_policy policy = grid_policy(point);
            costs[point] = cost_s(measure(&patterns[i], &policy, tuning));
            overall[point] += log(costs[point]);
        }
        tuned[i] = cheapest(costs);
    }
    due_retry_policy general = cheapest(overall);
    due_retry_policy learned = bounded_policy(MIN_DELAY_S, 2, MAX_DELAY_S, DUE_RETRY_LEARN);
    printf("%-20s %-15s %8s %9s %8s %8s\n", "pattern", "policy", "attempts", "waited s", "gave up",
           "cost s");
    for (size_t i = 0; i < COUNT(patterns); i++) {
        judge(&patterns[i], "learned", &learned);
        judge(&patterns[i], "tuned for it", &tuned[i]);
        judge(&patterns[i], "tuned for all", &general);
    }
    return 0;
}
