/* Retries: back-off, the attempt limit, dead letters and the learned policy. */
#include <criterion/criterion.h>
#include <duering.h>
#include <math.h>
#include <string.h>

#include "core/nanos.h"

static due_sim *sim;
static due_client *worker;
static due_retrier *retrier;

static void set_up(void)
{
    cr_assert_eq(due_sim_open(NULL, &sim), 0);
    cr_assert_eq(due_sim_attach(sim, "work", &worker), 0);
}

static void tear_down(void)
{
    due_retrier_close(retrier);
    due_close(worker);
    due_sim_close(sim);
}

TestSuite(retry, .init = set_up, .fini = tear_down, .timeout = 60);

static void use(due_retry_policy policy)
{
    policy.seed = 7;
    cr_assert_eq(due_retrier_open(&policy, &retrier), 0);
}

static due_event next_event(due_client *client)
{
    due_event event;
    cr_assert_eq(due_wait(client, &event, 1, HOUR), 1);
    return event;
}

static due_event first_attempt(due_spec spec)
{
    spec.flags |= DUE_ACK;
    cr_assert_eq(due_arm(worker, &spec, NULL), 0);
    return next_event(worker);
}

static due_client *use_dead_letters(uint32_t max_attempts)
{
    due_client *reader;
    due_channel channel;
    cr_assert_eq(due_sim_attach(sim, "dead", &reader), 0);
    cr_assert_eq(due_find_channel(worker, "dead", &channel), 0);
    use((due_retry_policy){.max_attempts = max_attempts, .dead_letter = channel});
    return reader;
}

Test(retry, delays_double_up_to_the_bound_and_stop_at_the_limit)
{
    use((due_retry_policy){
        .max_delay = 500 * MILLISECOND, .max_attempts = 6, .flags = DUE_RETRY_NO_JITTER});
    due_event event = first_attempt((due_spec){0});
    const int64_t delays[] = {100 * MILLISECOND, 200 * MILLISECOND, 400 * MILLISECOND,
                              500 * MILLISECOND, 500 * MILLISECOND};
    for (uint32_t i = 0; i < 5; i++) {
        int64_t failed_at = due_now(worker);
        cr_assert_eq(due_retry_failed(worker, retrier, &event, 0), delays[i]);
        event = next_event(worker);
        cr_assert_eq(due_now(worker), failed_at + delays[i]);
        cr_assert_eq(event.deliveries, i + 2);
    }
    cr_assert_eq(due_retry_failed(worker, retrier, &event, 0), 0);
    cr_assert_eq(due_cancel(worker, event.timer), DUE_ENOTPENDING);
}

Test(retry, jitter_spreads_delays_even_at_the_upper_bound)
{
    use((due_retry_policy){.max_delay = 300 * MILLISECOND, .max_attempts = 255});
    due_event event = first_attempt((due_spec){0});
    int64_t shortest = INT64_MAX;
    int64_t longest = 0;
    for (int failures = 1; failures < 255; failures++) {
        int64_t delay = due_retry_failed(worker, retrier, &event, 0);
        cr_assert(delay >= 100 * MILLISECOND && delay <= 300 * MILLISECOND);
        shortest = failures > 2 && delay < shortest ? delay : shortest;
        longest = delay > longest ? delay : longest;
        event = next_event(worker);
    }
    cr_assert(longest - shortest > 80 * MILLISECOND);
    cr_assert_eq(due_retry_failed(worker, retrier, &event, 0), 0);
}

Test(retry, the_dead_letter_has_the_tag_and_the_payload)
{
    static const char text[] = "a payload too long to travel in the timer's own slot";
    due_client *reader = use_dead_letters(1);
    due_event event = first_attempt((due_spec){.tag = 9, .payload = text, .payload_size = 53});
    cr_assert_eq(due_retry_failed(worker, retrier, &event, 0), 0);
    cr_assert_eq(due_retry_failed(worker, retrier, &event, 0), DUE_ENOTPENDING);
    due_event letter = next_event(reader);
    cr_assert_eq(letter.tag, 9);
    cr_assert_str_eq(letter.payload, text);
    cr_assert(letter.flags & DUE_EVENT_HELD);
    cr_assert_eq(due_wait(reader, &letter, 1, MILLISECOND), 0);
    due_close(reader);
}

Test(retry, a_crash_between_the_copy_and_the_ack_makes_no_second_copy)
{
    due_client *reader = use_dead_letters(1);
    due_event event = first_attempt((due_spec){0});
    due_spec left_by_the_crash = {.key = event.timer, .flags = DUE_ACK};
    cr_assert_eq(due_arm(reader, &left_by_the_crash, NULL), 0);
    cr_assert_eq(due_retry_failed(worker, retrier, &event, 0), 0);
    cr_assert_eq(due_cancel(worker, event.timer), DUE_ENOTPENDING);
    due_event letter = next_event(reader);
    cr_assert_eq(due_wait(reader, &letter, 1, MILLISECOND), 0);
    due_close(reader);
}

Test(retry, a_letter_keeps_its_key_unless_another_task_left_one_with_it)
{
    due_client *reader = use_dead_letters(1);
    const char *payloads[] = {"first", "first", "other"}; /* the second, as after a crash */
    for (int i = 0; i < 3; i++) {
        due_event event =
            first_attempt((due_spec){.at = 1, .key = 5, .payload = payloads[i], .payload_size = 6});
        cr_assert_eq(due_retry_failed(worker, retrier, &event, 0), 0);
    }
    due_event letter = next_event(reader);
    due_timer keyed;
    cr_assert_str_eq(letter.payload, "first");
    cr_assert(due_find_key(reader, 0, 5, &keyed) == 0 && keyed == letter.timer);
    cr_assert_str_eq(next_event(reader).payload, "other");
    cr_assert_eq(due_wait(reader, &letter, 1, MILLISECOND), 0);
    due_close(reader);
}

Test(retry, a_task_stays_held_if_its_copy_is_refused)
{
    use((due_retry_policy){.max_attempts = 1, .dead_letter = 12345});
    due_event event = first_attempt((due_spec){0});
    cr_assert(due_retry_failed(worker, retrier, &event, 0) < 0);
    cr_assert_eq(due_retry_succeeded(worker, retrier, &event, 0), 0);
}

Test(retry, a_retry_never_moves_a_period)
{
    use((due_retry_policy){0});
    due_event event = first_attempt((due_spec){.every = MILLISECOND});
    cr_assert_eq(due_retry_failed(worker, retrier, &event, 0), DUE_EINVAL);
    cr_assert_eq(due_retry_succeeded(worker, retrier, &event, 0), 0);
    cr_assert_eq(next_event(worker).at, event.at + MILLISECOND);
}

Test(retry, bad_policies_and_plain_events_are_refused)
{
    const due_retry_policy bad[] = {
        {.min_delay = -1}, {.min_delay = INT64_MAX}, {.max_delay = MILLISECOND}, {.factor = 0.5},
        {.factor = NAN},   {.jitter = -1},           {.max_attempts = 256},      {.flags = 4},
        {.reserved = {1}}, {.max_delay = INT64_MAX}, {.attempt_cost = -1},
    };
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++)
        cr_assert_eq(due_retrier_open(&bad[i], &retrier), DUE_EINVAL, "policy %zu", i);
    use((due_retry_policy){0});
    cr_assert_eq(due_arm(worker, &(due_spec){0}, NULL), 0);
    due_event event = next_event(worker);
    cr_assert_eq(due_retry_failed(worker, retrier, &event, 0), DUE_EINVAL);
}

typedef struct average {
    double attempts, waited_s;
} average;

/* Runs tasks that each fail for `outage`, and checks that every delay is within the bounds. */
static average run_tasks(int count, uint64_t kind, int64_t outage, int64_t max_delay)
{
    average mean = {0};
    for (int i = 0; i < count; i++) {
        due_event event = first_attempt((due_spec){0});
        int64_t start = due_now(worker);
        for (; due_now(worker) < start + outage; event = next_event(worker)) {
            int64_t delay = due_retry_failed(worker, retrier, &event, kind);
            cr_assert(delay >= 100 * MILLISECOND && delay <= max_delay);
        }
        cr_assert_eq(due_retry_succeeded(worker, retrier, &event, kind), 0);
        mean.attempts += (double)event.deliveries / count;
        mean.waited_s += (double)(due_now(worker) - start) / SECOND / count;
    }
    return mean;
}

Test(retry, each_kind_learns_its_own_delay_and_follows_a_change)
{
    use((due_retry_policy){.flags = DUE_RETRY_LEARN});
    cr_assert(run_tasks(10, 1, 30 * SECOND, 300 * SECOND).attempts > 8);
    run_tasks(500, 1, 30 * SECOND, 300 * SECOND);
    run_tasks(500, 2, SECOND, 300 * SECOND);
    average slow = run_tasks(100, 1, 30 * SECOND, 300 * SECOND);
    average quick = run_tasks(100, 2, SECOND, 300 * SECOND);
    cr_assert(slow.attempts < 4 && slow.waited_s < 36, "%g, %g s", slow.attempts, slow.waited_s);
    cr_assert(quick.attempts < 3 && quick.waited_s < 3, "%g, %g s", quick.attempts, quick.waited_s);
    run_tasks(1000, 1, SECOND, 300 * SECOND);
    average changed = run_tasks(100, 1, SECOND, 300 * SECOND);
    cr_assert(changed.waited_s < 3, "%g s", changed.waited_s);
}

Test(retry, learning_keeps_to_the_bounds_with_any_number_of_kinds)
{
    use((due_retry_policy){.max_delay = 2 * SECOND, .max_attempts = 60, .flags = DUE_RETRY_LEARN});
    cr_assert(run_tasks(100, 0, 10 * SECOND, 2 * SECOND).attempts >= 6);
    for (uint64_t kind = 1; kind < 300; kind++)
        run_tasks(1, kind, SECOND, 2 * SECOND);
}
