/* Works out the run-time settings in which a host differs from what a target wants. */
#include "tuning/plan.h"

#include <stdlib.h>
#include <string.h>

#include "tuning/hugepages.h"

struct planner {
    const struct host_target *target;
    const char *root;
    cpu_set_t quiet;
    cpu_set_t housekeeping;
    struct plan plan;
};

static void *or_abort(void *allocated)
{
    if (!allocated)
        abort();
    return allocated;
}

void plan_add(struct plan *plan, enum change_kind kind, enum change_topic topic, const char *path,
              const char *from, const char *to)
{
    plan->changes = or_abort(reallocarray(plan->changes, plan->count + 1, sizeof *plan->changes));
    plan->changes[plan->count++] = (struct change){
        .kind = kind,
        .topic = topic,
        .path = or_abort(strdup(path)),
        .from = or_abort(strdup(from)),
        .to = or_abort(strdup(to)),
    };
}

void plan_free(struct plan *plan)
{
    for (size_t i = 0; i < plan->count; i++) {
        free(plan->changes[i].path);
        free(plan->changes[i].from);
        free(plan->changes[i].to);
    }
    free(plan->changes);
    *plan = (struct plan){0};
}

bool list_has_word(const char *list, const char *word)
{
    size_t length = strlen(word);
    if (length == 0)
        return false;
    for (const char *at = strstr(list, word); at; at = strstr(at + 1, word))
        if ((at == list || at[-1] == ' ') && (at[length] == ' ' || at[length] == '\0'))
            return true;
    return false;
}

bool clocksource_is_fast(const char *name)
{
    return list_has_word("tsc arch_sys_counter kvm-clock hyperv_clocksource_tsc_page", name);
}

/* A setting that cannot be read could not be restored, so it is left alone. */
static void want(struct planner *planner, enum change_topic topic, const char *path,
                 const char *value)
{
    char now[HOST_VALUE_MAX];
    if (host_read(planner->root, now, "%s", path) && now[0] != '\0' && strcmp(now, value) != 0)
        plan_add(&planner->plan, CHANGE_VALUE, topic, path, now, value);
}

static void plan_pages(struct planner *planner, const struct hugepage_pool *pool)
{
    long long shortfall = target_missing_pages(planner->target) - pool->available;
    if (shortfall <= 0)
        return;
    char pages[32];
    snprintf(pages, sizeof pages, "%lld", pool->total + shortfall);
    want(planner, TOPIC_HUGEPAGES, pool->size_file, pages);
}

static void plan_directory(struct planner *planner, const char *path)
{
    if (!host_has(planner->root, path))
        plan_add(&planner->plan, CHANGE_DIRECTORY, TOPIC_MOUNT, path, "absent", "directory");
}

static void plan_mount(struct planner *planner)
{
    const struct host_target *target = planner->target;
    char path[PATH_MAX];
    if (hugepage_mount_for(planner->root, target->uid, target->gid, path) ||
        hugepage_is_mounted(planner->root, HUGEPAGE_MOUNT))
        return;
    plan_directory(planner, HUGEPAGE_MOUNT_PARENT);
    plan_directory(planner, HUGEPAGE_MOUNT);
    char options[80];
    snprintf(options, sizeof options, "pagesize=2M,mode=0755,uid=%u,gid=%u", target->uid,
             target->gid);
    plan_add(&planner->plan, CHANGE_MOUNT, TOPIC_MOUNT, HUGEPAGE_MOUNT, "unmounted", options);
}

static void plan_governor(struct planner *planner, int cpu)
{
    char choices[HOST_VALUE_MAX];
    char path[PATH_MAX];
    host_read(planner->root, choices, CPU_DIR "/cpu%d/cpufreq/scaling_available_governors", cpu);
    snprintf(path, sizeof path, CPU_DIR "/cpu%d/cpufreq/scaling_governor", cpu);
    if (list_has_word(choices, "performance"))
        want(planner, TOPIC_GOVERNOR, path, "performance");
}

static void plan_idle_states(struct planner *planner, int cpu)
{
    glob_t states = host_glob(planner->root, CPU_DIR "/cpu%d/cpuidle/state[0-9]*", cpu);
    for (size_t i = 0; i < states.gl_pathc; i++) {
        const char *state = states.gl_pathv[i] + strlen(planner->root);
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/disable", state);
        if (host_number(planner->root, 0, "%s/latency", state) > IDLE_EXIT_LIMIT_US)
            want(planner, TOPIC_IDLE, path, "1");
    }
    globfree(&states);
}

/* Keeps as much of the operator's own choice as it can. False if that choice is fine already. */
static bool move_off_quiet_cpus(const struct planner *planner, cpu_set_t *cpus)
{
    cpu_set_t rest = cpus_without(cpus, &planner->quiet);
    if (CPU_EQUAL(&rest, cpus))
        return false;
    CPU_AND(&rest, &rest, &planner->housekeeping);
    *cpus = CPU_COUNT(&rest) > 0 ? rest : planner->housekeeping;
    return true;
}

static void plan_mask(struct planner *planner, enum change_topic topic, const char *path)
{
    char mask[HOST_VALUE_MAX];
    cpu_set_t cpus;
    host_read(planner->root, mask, "%s", path);
    if (cpus_parse_mask(mask, &cpus) && move_off_quiet_cpus(planner, &cpus))
        want(planner, topic, path, cpus_as_mask(&cpus, mask));
}

static void plan_interrupts(struct planner *planner)
{
    glob_t files = host_glob(planner->root, "/proc/irq/[0-9]*/smp_affinity_list");
    for (size_t i = 0; i < files.gl_pathc; i++) {
        const char *path = files.gl_pathv[i] + strlen(planner->root);
        char list[HOST_VALUE_MAX];
        cpu_set_t cpus = cpus_read(planner->root, path);
        if (move_off_quiet_cpus(planner, &cpus))
            want(planner, TOPIC_IRQ, path, cpus_as_list(&cpus, list));
    }
    globfree(&files);
    plan_mask(planner, TOPIC_IRQ, "/proc/irq/default_smp_affinity");
}

/* The kernel stops offering a TSC that it has found unstable. */
static void plan_clocksource(struct planner *planner)
{
    char current[HOST_VALUE_MAX];
    char choices[HOST_VALUE_MAX];
    host_read(planner->root, current, CLOCKSOURCE_DIR "/current_clocksource");
    host_read(planner->root, choices, CLOCKSOURCE_DIR "/available_clocksource");
    if (!clocksource_is_fast(current) && list_has_word(choices, "tsc"))
        want(planner, TOPIC_CLOCKSOURCE, CLOCKSOURCE_DIR "/current_clocksource", "tsc");
}

static void plan_numa(struct planner *planner)
{
    cpu_set_t nodes = cpus_read(planner->root, NODE_DIR "/online");
    if (CPU_COUNT(&nodes) > 1)
        want(planner, TOPIC_NUMA, "/proc/sys/kernel/numa_balancing", "0");
}

struct plan plan_for(const struct host_target *target)
{
    struct planner planner = {
        .target = target,
        .root = target->root,
        .quiet = target_quiet_cpus(target),
        .housekeeping = target_housekeeping_cpus(target),
    };
    struct hugepage_pool pool = hugepage_pool(target->root, cpu_node(target->root, target->cpu));
    if (pool.total >= 0 && !target->hugepages_off) {
        plan_pages(&planner, &pool);
        plan_mount(&planner);
    }
    cpu_set_t cpus = target_cpus(target);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (CPU_ISSET(cpu, &cpus)) {
            plan_governor(&planner, cpu);
            plan_idle_states(&planner, cpu);
        }
    }
    if (CPU_COUNT(&planner.housekeeping) > 0) {
        plan_interrupts(&planner);
        plan_mask(&planner, TOPIC_WORKQUEUE, WORKQUEUE_MASK);
    }
    plan_clocksource(&planner);
    plan_numa(&planner);
    return planner.plan;
}

void plan_keep_hugepages(struct plan *plan)
{
    struct plan kept = {0};
    for (size_t i = 0; i < plan->count; i++) {
        const struct change *change = &plan->changes[i];
        if (change->topic == TOPIC_HUGEPAGES || change->topic == TOPIC_MOUNT)
            plan_add(&kept, change->kind, change->topic, change->path, change->from, change->to);
    }
    plan_free(plan);
    *plan = kept;
}
