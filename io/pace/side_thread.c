#include "io/pace/side_thread.h"

#include <errno.h>
#include <signal.h>

#include "shm/segment/error.h"
#include "tuning/cpus.h"

cpu_set_t side_thread_cpus(const cpu_set_t *allowed, int firing_cpu, bool firing_spins)
{
    cpu_set_t core = cpus_of_core("", firing_cpu), firing = {0};
    CPU_SET(firing_cpu, &firing);
    CPU_SET(firing_cpu, &core);
    cpu_set_t other_cores = cpus_without(allowed, &core), others = cpus_without(allowed, &firing);
    if (CPU_COUNT(&other_cores) > 1)
        return other_cores;
    return CPU_COUNT(&others) > (firing_spins ? 0 : 1) ? others : *allowed;
}

int side_thread_start(pthread_t *thread, const char *name, cpu_set_t cpus, void *(*run)(void *),
                      void *context)
{
    pthread_attr_t attributes;
    sigset_t all;
    sigfillset(&all);
    pthread_attr_init(&attributes);
    pthread_attr_setsigmask_np(&attributes, &all);
    pthread_attr_setinheritsched(&attributes, PTHREAD_EXPLICIT_SCHED);
    pthread_attr_setaffinity_np(&attributes, sizeof cpus, &cpus);
    errno = pthread_create(thread, &attributes, run, context);
    int status = errno ? fail_errno("starting the thread %s", name) : 0;
    pthread_attr_destroy(&attributes);
    if (status == 0)
        pthread_setname_np(*thread, name);
    return status;
}
