/* A command's options, as one table that drives parsing, --help and settings files. */
#pragma once

#include <stdbool.h>

enum { MAX_FLAGS = 48 }; /* in one table */

/* Each kind, and what a flag's `value` points to. */
enum flag_kind {
    FLAG_SWITCH,   /* bool */
    FLAG_TEXT,     /* const char * */
    FLAG_DURATION, /* int64_t nanoseconds, not negative */
    FLAG_TIME,     /* int64_t UTC nanoseconds */
    FLAG_INT,      /* int, not negative */
    FLAG_U32,      /* uint32_t */
    FLAG_U64,      /* uint64_t */
    FLAG_SIZE,     /* uint64_t bytes */
    FLAG_CHOICE,   /* int or enum: the index among the placeholder's words, as in "uring|spin" */
};

struct flag {
    const char *name; /* without the dashes; NULL ends a table */
    enum flag_kind kind;
    void *value;             /* left alone unless the flag is given */
    const char *placeholder; /* for --help; NULL for a switch */
    const char *help;
    bool positive;     /* refuse a zero */
    const char *given; /* the text that set it, or NULL */
};

/* clang-format off */
#define NAME_FLAG(text) \
    {"name", FLAG_TEXT, text, "NAME", "the instance (default: $DUERING_NAME, or default)"}
#define JSON_FLAG(on) {"json", FLAG_SWITCH, on, NULL, "print JSON"}
/* clang-format on */

struct usage {
    const char *synopsis; /* what follows the command's name, such as "CHANNEL" */
    const char *description;
    int min_operands;
    int max_operands;
    struct flag *flags;
};

/* Returns the operands, ended by NULL. Exits after --help or --version, and on wrong usage. */
char **parse_arguments(int argc, char **argv, const struct usage *usage);

/* Parses an operand as if it were that flag. Exits on wrong usage. */
void take_operand(struct flag *as, const char *text);

/* NULL if the table has no such flag. */
struct flag *find_flag(struct flag *flags, const char *name);

bool flag_given(struct flag *flags, const char *name);

/* Returns NULL, or what is wrong with `text`. The flag keeps the pointer. */
const char *set_flag(struct flag *flag, const char *text);
