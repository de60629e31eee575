/* Checks the clocks, and the kernel's means of waking the firing thread. */
#include "tuning/examination.h"

#include <errno.h>
#include <liburing.h>
#include <string.h>
#include <sys/timex.h>

struct kernel_answers ask_kernel(void)
{
    struct io_uring ring;
    struct kernel_answers answers = {.uring_errno = -io_uring_queue_init(2, &ring, 0)};
    if (answers.uring_errno == 0)
        io_uring_queue_exit(&ring);

    struct timex clock = {0}; /* no mode is set, so this only reads */
    int state = adjtimex(&clock);
    answers.clock_synchronised = state >= 0 && state != TIME_ERROR;
    answers.clock_error_us = clock.esterror;
    answers.tai_offset_s = clock.tai;
    return answers;
}

void check_clocksource(const struct examination *exam, struct finding *finding)
{
    char source[HOST_VALUE_MAX];
    wanted(finding, "one that is read without a system call, such as tsc");
    if (!host_read(exam->root, source, CLOCKSOURCE_DIR "/current_clocksource")) {
        absent(finding, "the kernel shows no clocksource");
        return;
    }
    found(finding, "%s", source);
    if (!clocksource_is_fast(source) && fix_by_tuning(exam, TOPIC_CLOCKSOURCE, finding) == 0)
        needs_fix(finding, "the kernel offers no TSC; `dmesg | grep -i tsc` says why");
}

void check_uring(const struct examination *exam, struct finding *finding)
{
    int error = exam->kernel->uring_errno;
    wanted(finding, "available, or the daemon paces with ppoll");
    if (error == 0) {
        found(finding, "available");
        return;
    }
    found(finding, "refused: %s", strerror(error));
    if (host_number(exam->root, 0, "/proc/sys/kernel/io_uring_disabled") > 0)
        needs_fix(finding, "sudo sysctl kernel.io_uring_disabled=0");
    else if (error == ENOMEM)
        needs_fix(finding, "raise the memlock limit");
    else
        needs_fix(finding, "allow io_uring_setup, io_uring_enter and io_uring_register in the "
                           "seccomp profile, on a kernel with CONFIG_IO_URING");
}

void check_synchronisation(const struct examination *exam, struct finding *finding)
{
    const struct kernel_answers *kernel = exam->kernel;
    wanted(finding, "synchronised, with a TAI offset, for wall-clock deadlines");
    if (!kernel->clock_synchronised) {
        found(finding, "not synchronised");
        needs_fix(finding, "run ptp4l and phc2sys, or: sudo systemctl enable --now chronyd");
        return;
    }
    found(finding, "synchronised, estimated error %ld us, TAI offset %d s", kernel->clock_error_us,
          kernel->tai_offset_s);
    if (kernel->tai_offset_s == 0)
        needs_fix(finding, "add `leapsectz right/UTC` to chrony.conf, or run phc2sys with -a -r");
}
