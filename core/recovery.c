/* Learns how long failures last, and plans retries by dynamic programming. */
#include "core/recovery.h"

#include <float.h>

enum {
    OUTCOMES_PER_PLAN = 16,
    MEMORY_OUTCOMES = 1000, /* an outcome's weight falls to 1/e over this many later ones */
    PRIOR_OUTCOMES = 8,     /* the weight of the belief that every bin is as likely */
};

static void lay_edges(recovery_scale *scale, double ratio)
{
    scale->edge_ns[0] = 0;
    scale->edge_ns[1] = scale->min_delay_ns;
    for (int i = 2; i <= RECOVERY_BINS; i++)
        scale->edge_ns[i] = scale->edge_ns[i - 1] * ratio;
}

void recovery_scale_init(recovery_scale *scale, int64_t min_delay_ns, int64_t max_delay_ns,
                         int64_t attempt_cost_ns, uint32_t max_attempts)
{
    scale->min_delay_ns = (double)min_delay_ns;
    scale->max_delay_ns = (double)max_delay_ns;
    scale->attempt_cost_ns = (double)attempt_cost_ns;
    /* The ratio whose last edge is the greatest possible age. Bisection, as libm is not linked. */
    double low = 1;
    double high = 2;
    for (int step = 0; step < 40; step++) {
        double ratio = (low + high) / 2;
        lay_edges(scale, ratio);
        if (scale->edge_ns[RECOVERY_BINS] < scale->max_delay_ns * max_attempts)
            low = ratio;
        else
            high = ratio;
    }
    lay_edges(scale, high);
}

static int bin_of(const recovery_scale *scale, double age_ns)
{
    int bin = 0;
    while (bin < RECOVERY_BINS && scale->edge_ns[bin + 1] <= age_ns)
        bin++;
    return bin;
}

static double belief(const recovery_model *model, int bin)
{
    return model->weight[bin] + (double)PRIOR_OUTCOMES / (RECOVERY_BINS + 1);
}

/* The best edge for the attempt after one at edge `from`, given the cost from each edge on. */
static int best_next_edge(const recovery_scale *scale, int from, double still_failing,
                          const double *cost_after, double *cost)
{
    int best = RECOVERY_BINS;
    *cost = DBL_MAX;
    for (int to = from + 1; to <= RECOVERY_BINS; to++) {
        double delay_ns = scale->edge_ns[to] - scale->edge_ns[from];
        if (delay_ns < scale->min_delay_ns && to < RECOVERY_BINS)
            continue;
        if (delay_ns > scale->max_delay_ns && *cost < DBL_MAX)
            break;
        double total = still_failing * (delay_ns + scale->attempt_cost_ns) + cost_after[to];
        if (total < *cost) {
            *cost = total;
            best = to;
        }
    }
    return best;
}

static void plan(recovery_model *model, const recovery_scale *scale)
{
    double still_failing[RECOVERY_BINS + 1];
    double cost[RECOVERY_BINS + 1];
    double sum = 0;
    for (int edge = RECOVERY_BINS; edge >= 0; edge--) {
        sum += belief(model, edge);
        still_failing[edge] = sum;
        /* With no attempt left: giving up costs as much as the longest possible wait. */
        cost[edge] = sum * scale->edge_ns[RECOVERY_BINS];
    }
    /* An edge reads only later ones, which still hold the cost with one attempt fewer. */
    for (int left = 0; left < RECOVERY_DEPTH; left++)
        for (int edge = 0; edge < RECOVERY_BINS; edge++)
            model->next_edge[left][edge] =
                (uint8_t)best_next_edge(scale, edge, still_failing[edge], cost, &cost[edge]);
}

/* The share of a bin's ages that lie between two ages. */
static double overlap(const recovery_scale *scale, int bin, double from_ns, double to_ns)
{
    if (bin == RECOVERY_BINS)
        return to_ns >= scale->edge_ns[bin];
    double start_ns = scale->edge_ns[bin];
    double end_ns = scale->edge_ns[bin + 1];
    double shared_ns =
        (to_ns < end_ns ? to_ns : end_ns) - (from_ns > start_ns ? from_ns : start_ns);
    return shared_ns > 0 ? shared_ns / (end_ns - start_ns) : 0;
}

/*
 * Only an interval is known to hold the recovery, so the outcome is shared among its bins in
 * proportion to what is believed already: one step of expectation-maximisation.
 */
void recovery_observe(recovery_model *model, const recovery_scale *scale, int64_t failed_age_ns,
                      int64_t succeeded_age_ns)
{
    double to_ns = succeeded_age_ns == INT64_MAX ? DBL_MAX : (double)succeeded_age_ns;
    double share[RECOVERY_BINS + 1];
    double total = 0;
    for (int bin = 0; bin <= RECOVERY_BINS; bin++) {
        share[bin] = belief(model, bin) * overlap(scale, bin, (double)failed_age_ns, to_ns);
        total += share[bin];
    }
    if (total <= 0)
        return;
    for (int bin = 0; bin <= RECOVERY_BINS; bin++)
        model->weight[bin] = model->weight[bin] * (1 - 1.0 / MEMORY_OUTCOMES) + share[bin] / total;
    if (++model->outcomes % OUTCOMES_PER_PLAN == 0)
        plan(model, scale);
}

double recovery_delay_ns(const recovery_model *model, const recovery_scale *scale, int64_t age_ns,
                         uint32_t attempts_left)
{
    if (model->outcomes < OUTCOMES_PER_PLAN)
        return 0;
    int bin = bin_of(scale, (double)age_ns);
    if (bin == RECOVERY_BINS)
        return scale->max_delay_ns;
    uint32_t depth = attempts_left < RECOVERY_DEPTH ? attempts_left : RECOVERY_DEPTH;
    return scale->edge_ns[model->next_edge[depth - 1][bin]] - (double)age_ns;
}
