/* Exponential back-off with jitter. */
#include "core/backoff.h"

double backoff_delay_ns(const backoff *policy, uint32_t failures)
{
    double limit_ns = (double)policy->max_delay_ns;
    double delay_ns = (double)policy->min_delay_ns;
    for (uint32_t i = 1; i < failures && delay_ns < limit_ns; i++)
        delay_ns *= policy->factor;
    return delay_ns < limit_ns ? delay_ns : limit_ns;
}

int64_t backoff_spread_ns(const backoff *policy, double delay_ns, double draw)
{
    /* Leave room below the upper bound, or tasks that reach it would all retry in step. */
    double highest_ns = (double)policy->max_delay_ns / (1 + policy->jitter);
    if (delay_ns > highest_ns)
        delay_ns = highest_ns;
    if (delay_ns < (double)policy->min_delay_ns)
        delay_ns = (double)policy->min_delay_ns;
    int64_t spread_ns = (int64_t)(delay_ns * (1 + policy->jitter * draw));
    if (spread_ns < policy->min_delay_ns)
        return policy->min_delay_ns;
    return spread_ns < policy->max_delay_ns ? spread_ns : policy->max_delay_ns;
}
