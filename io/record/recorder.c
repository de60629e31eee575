#include "io/record/recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/random.h>

#include "io/daemon/log.h"
#include "io/daemon/storage.h"
#include "io/pace/side_thread.h"
#include "io/record/drain.h"
#include "shm/segment/clock.h"
#include "shm/segment/error.h"
#include "shm/segment/futex.h"

#define DEFAULT_CAP (UINT64_C(1) << 30)
#define LEAST_CAP (UINT64_C(1) << 20)

const char *recording_error_text(int error)
{
    return error == EWOULDBLOCK ? "another daemon has its directory" : strerror(error);
}

int recorder_check(const struct daemon_settings *settings)
{
    if (settings->record_bytes && !settings->record_dir)
        return fail(DUE_EINVAL, "--record-size needs --record-dir");
    if (settings->record_bytes && settings->record_bytes < LEAST_CAP)
        return fail(DUE_EINVAL, "--record-size must be at least 1MiB");
    return 0;
}

int recorder_init(struct recorder *recorder, const struct daemon_settings *settings)
{
    const char *path = settings->record_dir;
    recorder->settings = settings;
    if (!path)
        return 0;
    sched_getaffinity(0, sizeof recorder->cpus, &recorder->cpus);
    signal(SIGXFSZ, SIG_IGN); /* a limit on file sizes is one more kind of full disk */
    if (!(recorder->drain = calloc(1, sizeof *recorder->drain)))
        return fail_errno("allocating the recorder");
    struct record_files *files = &recorder->drain->files;
    files->cap = settings->record_bytes ? settings->record_bytes : DEFAULT_CAP;
    files->file = files->directory = -1;
    if ((mkdir(path, 0750) < 0 && errno != EEXIST) ||
        (files->directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0 ||
        faccessat(files->directory, ".", W_OK, AT_EACCESS) < 0)
        return fail_errno("cannot record in %s", path);
    struct stat own, state;
    if (settings->state_dir && stat(path, &own) == 0 && stat(settings->state_dir, &state) == 0 &&
        own.st_dev == state.st_dev && own.st_ino == state.st_ino)
        return fail(DUE_EINVAL, "--record-dir and --state-dir need different directories");
    return 0;
}

/* A dying daemon's locks go one by one. A standby must serve anyway: its thread tries again. */
static int lock_directory(const struct recorder *recorder)
{
    enum { TRIES = 200, PAUSE_US = 1000 };
    for (int tries = 0; !recorder->settings->standby; tries++) {
        if (flock(recorder->drain->files.directory, LOCK_EX | LOCK_NB) == 0)
            break;
        if (tries == TRIES)
            return failf(DUE_EBUSY, "another daemon records in %s: each needs its own directory",
                         recorder->settings->record_dir);
        usleep(PAUSE_US);
    }
    return 0;
}

/* Those who are attached already have no ring in a new file, and go unrecorded. */
static void note_unrecorded(struct record_rings *rings, const struct segment *segment)
{
    for (uint32_t place = 0; place < segment->geometry.clients; place++) {
        struct record_ring *ring = &rings->rings[place];
        ring->recorder.attached =
            LOAD(segment->seats[place].state) == SEAT_TAKEN ? ATTACHED_UNRECORDED : 0;
        ring->recorder.channel = LOAD(segment->seats[place].channel);
        ring->recorder.pid = (uint32_t)LOAD(segment->seats[place].pid);
    }
}

/* The identity goes in last: until then the file is nobody's. */
static int create_rings(const struct instance *instance, const struct segment *segment)
{
    size_t size = record_ring_offset(segment->geometry, 0);
    struct record_rings *rings = MAP_FAILED;
    unlinkat(instance->directory, RECORD_RINGS_FILE, 0);
    int file =
        openat(instance->directory, RECORD_RINGS_FILE, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file >= 0 && ftruncate(file, (off_t)record_rings_size(segment->geometry)) == 0 &&
        fallocate(file, 0, 0, (off_t)size) == 0)
        rings = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    int status = 0;
    if (rings == MAP_FAILED || getrandom(&rings->session, sizeof rings->session, 0) < 0) {
        status = fail_errno("creating %s/" RECORD_RINGS_FILE, instance->path);
    } else {
        note_unrecorded(rings, segment);
        STORE_RELEASE(rings->identity, segment->header->identity); /* for record_rings_map */
    }
    if (rings != MAP_FAILED)
        munmap(rings, size);
    if (file >= 0)
        close(file);
    return status;
}

static int open_rings(const struct instance *instance, const struct segment *segment,
                      struct record_rings **rings)
{
    int status = record_rings_map(instance, segment, segment->geometry.clients, rings);
    if (status == 0 && (status = create_rings(instance, segment)) == 0)
        status = record_rings_map(instance, segment, segment->geometry.clients, rings);
    if (status <= 0)
        return status ? status : fail(DUE_ESYSTEM, RECORD_RINGS_FILE " was removed");
    return storage_admit_group(instance, RECORD_RINGS_FILE, S_IRGRP | S_IWGRP);
}

static void begin(struct recorder *recorder)
{
    record_writer_begin(&recorder->writer);
    recorder->writer.time = read_clock(CLOCK_MONOTONIC);
}

/* It may have changed a timer and not said so. We end its call for it, with a gap. */
static void mark_death_in_call(const struct recorder *recorder, uint32_t place)
{
    struct record_writer writer;
    struct record gap;
    record_writer_init(&writer, recorder->writer.rings, recorder->segment, place);
    if (!(writer.time = writer.began = LOAD(writer.ring->writer.busy_since)))
        return;
    record_init(&gap, RECORD_GAP, GAP_KILLED);
    gap.client = (uint16_t)place;
    record_writer_put(&writer, &gap);
    record_writer_end(&writer);
}

int recorder_open(struct recorder *recorder, const struct instance *instance,
                  const struct segment *segment)
{
    struct record_rings *rings = NULL;
    *segment->recording = (struct recording_status){0};
    if (!recorder->drain) {
        if (unlinkat(instance->directory, RECORD_RINGS_FILE, 0) == 0)
            daemon_log("the recording has ended: this daemon has no --record-dir");
        return 0;
    }
    int status = lock_directory(recorder);
    if (status == 0)
        status = open_rings(instance, segment, &rings);
    if (status < 0 && recorder->settings->standby) {
        daemon_log("taking over without recording: %s", due_explain(status));
        unlinkat(instance->directory, RECORD_RINGS_FILE, 0);
        recorder_close(recorder);
        return 0;
    }
    if (status < 0)
        return status;
    recorder->segment = segment;
    record_writer_init(&recorder->writer, rings, segment, segment->geometry.clients);
    if (LOAD(recorder->writer.ring->writer.busy_since))
        STORE(rings->unwritten, 1); /* the last daemon died in the middle of a record */
    record_writer_end(&recorder->writer);
    drain_open(recorder->drain, rings, segment, instance->name);
    STORE(segment->recording->on, 1);
    return 0;
}

static void *run(void *context)
{
    static const int64_t pauses_ns[] = {[DRAIN_IDLE] = NEVER,
                                        [DRAIN_WATCHES] = 2 * MILLISECOND,
                                        [DRAIN_FAILED] = 100 * MILLISECOND};
    struct recorder *recorder = context;
    for (;;) {
        uint32_t seen = LOAD_ACQUIRE(recorder->bell); /* pairs with futex_ring */
        if (LOAD(recorder->stopping))
            break;
        enum drain_result result = drain_round(recorder->drain);
        if (result != DRAIN_BUSY)
            futex_await(&recorder->bell, seen, pauses_ns[result]);
    }
    drain_close(recorder->drain);
    return NULL;
}

int recorder_start(struct recorder *recorder, int firing_cpu, bool firing_spins)
{
    if (!recorder->drain)
        return 0;
    int status = side_thread_start(&recorder->thread, "duering-record",
                                   side_thread_cpus(&recorder->cpus, firing_cpu, firing_spins), run,
                                   recorder);
    recorder->runs = status == 0;
    return status;
}

void recorder_close(struct recorder *recorder)
{
    if (recorder->runs) {
        STORE(recorder->stopping, true);
        futex_ring(&recorder->bell);
        pthread_join(recorder->thread, NULL);
    }
    if (recorder->writer.rings)
        munmap(recorder->writer.rings, record_rings_size(recorder->segment->geometry));
    if (recorder->drain && recorder->drain->files.directory >= 0)
        close(recorder->drain->files.directory);
    free(recorder->drain);
    *recorder = (struct recorder){0};
}

static void end_with(struct recorder *recorder, enum record_kind kind, uint32_t cause,
                     uint32_t place)
{
    struct record record;
    record_init(&record, kind, cause);
    record.client = (uint16_t)place;
    record.channel = (uint16_t)LOAD(recorder->segment->seats[place].channel);
    record.pid = (uint32_t)LOAD(recorder->segment->seats[place].pid);
    record_writer_put(&recorder->writer, &record);
    record_writer_end(&recorder->writer);
    futex_ring(&recorder->bell);
}

void recorder_note_attach(struct recorder *recorder, uint32_t place)
{
    if (!recorder->writer.ring)
        return;
    begin(recorder);
    end_with(recorder, RECORD_ATTACH, ATTACH_NOW, place);
}

void recorder_begin_departure(struct recorder *recorder)
{
    if (recorder->writer.ring)
        begin(recorder);
}

void recorder_end_departure(struct recorder *recorder, uint32_t place)
{
    if (!recorder->writer.ring)
        return;
    mark_death_in_call(recorder, place);
    bool closed = LOAD(recorder->segment->places[place].client.closed);
    end_with(recorder, RECORD_DEPART, closed ? DUE_REASON_CLOSED : DUE_REASON_DIED, place);
}
