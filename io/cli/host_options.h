/* The flags with which `doctor` and `tune` are told about an instance, and the target they make. */
#pragma once

#include "io/cli/flags.h"
#include "tuning/target.h"

struct host_options {
    const char *name;
    const char *config;
    const char *readers;
    const char *user;
    int cpu, hugepages; /* negative: as the settings say */
    uint32_t timers, clients, channels;
};

/* clang-format off */
#define HOST_DEFAULTS {.cpu = -1, .hugepages = -1}
#define HOST_FLAGS(options) \
    NAME_FLAG(&(options).name), \
    {"config", FLAG_TEXT, &(options).config, "FILE", "the settings file of `duering serve`"}, \
    {"cpu", FLAG_INT, &(options).cpu, "N", "the firing thread's CPU (default: as serve chooses)"}, \
    {"readers", FLAG_TEXT, &(options).readers, "LIST", "the CPUs of readers, such as 2,4-5"}, \
    {"timers", FLAG_U32, &(options).timers, "N", "as for serve", .positive = true}, \
    {"clients", FLAG_U32, &(options).clients, "N", "as for serve", .positive = true}, \
    {"channels", FLAG_U32, &(options).channels, "N", "as for serve", .positive = true}, \
    {"hugepages", FLAG_CHOICE, &(options).hugepages, "auto|require|off", "as for serve"}, \
    {"user", FLAG_TEXT, &(options).user, "USER", "who runs serve (default: duering, or else you)"}
/* clang-format on */

struct host_subject {
    struct host_target target;
    bool served; /* a daemon is at work on the instance */
    char tune_command[HOST_VALUE_MAX + 256];
};

/* Returns 0, or an exit status after reporting why. */
int resolve_host_options(const struct host_options *options, struct host_subject *out);
