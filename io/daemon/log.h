/* One line on standard error, in one write. */
#pragma once

#include <stdio.h>

#define daemon_log(format, ...) fprintf(stderr, "duering: " format "\n" __VA_OPT__(, ) __VA_ARGS__)
