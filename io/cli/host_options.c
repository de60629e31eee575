/* Turns the flags of `doctor` and `tune`, a settings file and a live instance into a target. */
#include "io/cli/host_options.h"

#include <linux/magic.h>
#include <pwd.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "io/cli/attach.h"
#include "io/cli/output.h"
#include "io/cli/serve.h"
#include "io/cli/values.h"
#include "shm/segment/instance.h"
#include "tuning/hugepages.h"

static uint32_t first_set(uint32_t preferred, uint32_t otherwise)
{
    return preferred ? preferred : otherwise;
}

static int resolve_settings(const struct host_options *options, struct daemon_settings *settings)
{
    int status = read_daemon_settings(options->config, settings);
    if (status != 0)
        return status;
    if (options->name)
        settings->name = options->name;
    if (options->hugepages >= 0)
        settings->hugepages = options->hugepages;
    settings->timers = first_set(options->timers, settings->timers);
    settings->clients = first_set(options->clients, settings->clients);
    settings->channels = first_set(options->channels, settings->channels);
    int code = daemon_check(settings);
    return code < 0 ? report_refusal(code) : 0;
}

static int resolve_cpus(const struct host_options *options, const struct daemon_settings *settings,
                        struct host_target *target)
{
    if (options->readers && !cpus_parse(options->readers, &target->readers))
        return usage_error("--readers '%s': expected CPUs such as 2,4-5", options->readers);
    target->cpu = options->cpu >= 0    ? options->cpu
                  : settings->cpu >= 0 ? settings->cpu
                                       : host_default_cpu(target->root);
    char list[HOST_VALUE_MAX];
    cpu_set_t online = cpus_read(target->root, CPU_DIR "/online");
    cpu_set_t offline = cpus_without(&target->readers, &online);
    if (!CPU_ISSET(target->cpu, &online))
        return report_failure("CPU %d is not online", target->cpu);
    if (CPU_COUNT(&offline) > 0)
        return report_failure("CPU %s is not online", cpus_as_list(&offline, list));
    return 0;
}

static const struct passwd *find_user(const char *name_or_number)
{
    uint64_t uid;
    bool is_number = !parse_count(name_or_number, &uid) && uid <= UINT32_MAX;
    return is_number ? getpwuid((uid_t)uid) : getpwnam(name_or_number);
}

static int resolve_user(const char *name, struct host_target *target)
{
    const struct passwd *user = find_user(name ? name : "duering");
    if (name && !user)
        return report_failure("--user '%s': no such user", name);
    const char *behind_sudo = getenv("SUDO_USER");
    if (!user && behind_sudo && geteuid() == 0)
        user = getpwnam(behind_sudo);
    target->uid = user ? user->pw_uid : geteuid();
    target->gid = user ? user->pw_gid : getegid();
    return 0;
}

static bool is_on_hugepages(const struct instance *instance)
{
    char path[PATH_MAX];
    struct statfs filesystem;
    snprintf(path, sizeof path, "%s/" SEGMENT_FILE, instance->path);
    return statfs(path, &filesystem) == 0 && filesystem.f_type == HUGETLBFS_MAGIC;
}

/* Like serve, takes the sizes that are not given from an existing segment. */
static void look_at_instance(struct instance *instance, struct geometry *sizes,
                             struct host_subject *subject)
{
    int code = instance_enter(instance);
    if (code < 0) {
        subject->served = code == DUE_EACCES; /* somebody's, and so to be left in peace */
        return;
    }
    subject->served = instance_is_locked(instance, LOCK_SERVING);
    struct segment segment;
    if (instance_map(instance, &segment) == 0) {
        *sizes = segment.geometry;
        subject->target.held_bytes = is_on_hugepages(instance) ? segment.size : 0;
        instance_unmap(&segment);
    }
    instance_close(instance);
}

/* Spells everything out, since sudo drops the environment. Only numbers and a checked name go in.
 */
static void word_tune_command(struct host_subject *subject, const char *name, struct geometry sizes)
{
    const struct host_target *target = &subject->target;
    char readers[HOST_VALUE_MAX];
    FILE *out = fmemopen(subject->tune_command, sizeof subject->tune_command, "w");
    if (!out)
        return;
    fprintf(out, "sudo duering tune --apply --cpu %d", target->cpu);
    if (CPU_COUNT(&target->readers) > 0)
        fprintf(out, " --readers %s", cpus_as_list(&target->readers, readers));
    if (strcmp(name, "default") != 0)
        fprintf(out, " --name %s", name);
    if (sizes.timers != DEFAULT_TIMERS)
        fprintf(out, " --timers %u", sizes.timers);
    if (sizes.clients != DEFAULT_CLIENTS)
        fprintf(out, " --clients %u", sizes.clients);
    if (sizes.channels != DEFAULT_CHANNELS)
        fprintf(out, " --channels %u", sizes.channels);
    fprintf(out, " --user %u%s", target->uid, target->hugepages_off ? " --hugepages off" : "");
    fclose(out);
}

static int resolve_instance(const struct daemon_settings *settings, struct host_subject *subject)
{
    struct instance instance;
    int code = instance_locate(&instance, settings->name);
    if (code < 0)
        return report_refusal(code);
    struct geometry sizes = {DEFAULT_TIMERS, DEFAULT_CLIENTS, DEFAULT_CHANNELS};
    look_at_instance(&instance, &sizes, subject);
    sizes = (struct geometry){
        .timers = first_set(settings->timers, sizes.timers),
        .clients = first_set(settings->clients, sizes.clients),
        .channels = first_set(settings->channels, sizes.channels),
        .page_size = HUGEPAGE_BYTES,
    };
    subject->target.segment_bytes = segment_size(sizes);
    subject->target.hugepages_off = settings->hugepages == HUGEPAGES_OFF;
    subject->target.realtime_spin = settings->pace == PACE_SPIN && settings->fifo_priority > 0;
    word_tune_command(subject, instance.name, sizes);
    return 0;
}

int resolve_host_options(const struct host_options *options, struct host_subject *out)
{
    *out = (struct host_subject){.target.root = ""};
    struct daemon_settings settings;
    int status = resolve_settings(options, &settings);
    if (status == 0)
        status = resolve_cpus(options, &settings, &out->target);
    if (status == 0)
        status = resolve_user(options->user, &out->target);
    return status == 0 ? resolve_instance(&settings, out) : status;
}
