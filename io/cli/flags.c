/* Parses a command's arguments by its table of flags, and prints --help from the same table. */
#include "io/cli/flags.h"

#include <assert.h>
#include <duering.h>
#include <getopt.h>
#include <limits.h>
#include <string.h>

#include "io/cli/output.h"
#include "io/cli/values.h"

enum { HELP_COLUMN = 26 };
enum { OPTION_VERSION = 256, OPTION_FIRST_FLAG };

static const char *parse_choice(const char *text, const char *choices, int *out)
{
    static char cause[128];
    const char *word = choices;
    for (int index = 0; *word; index++) {
        size_t length = strcspn(word, "|");
        if (strlen(text) == length && strncasecmp(text, word, length) == 0) {
            *out = index;
            return NULL;
        }
        word += length + (word[length] == '|');
    }
    snprintf(cause, sizeof cause, "expected one of %s", choices);
    return cause;
}

static const char *parse_switch(const char *text, bool *out)
{
    int index = 0;
    const char *cause = parse_choice(text, "true|false|yes|no|on|off|1|0", &index);
    if (!cause)
        *out = index % 2 == 0;
    return cause;
}

static const char *set_number(struct flag *flag, const char *text)
{
    uint64_t number = 0;
    const char *cause = flag->kind == FLAG_DURATION ? parse_duration(text, (int64_t *)&number)
                        : flag->kind == FLAG_SIZE   ? parse_size(text, &number)
                                                    : parse_count(text, &number);
    if (cause)
        return cause;
    if (flag->positive && number == 0)
        return "must be more than zero";
    if (flag->kind != FLAG_INT && flag->kind != FLAG_U32)
        *(uint64_t *)flag->value = number;
    else if (number <= (flag->kind == FLAG_INT ? INT_MAX : UINT32_MAX))
        *(uint32_t *)flag->value = (uint32_t)number;
    else
        return "too large";
    return NULL;
}

const char *set_flag(struct flag *flag, const char *text)
{
    flag->given = text;
    switch (flag->kind) {
    case FLAG_SWITCH:
        return parse_switch(text, flag->value);
    case FLAG_TEXT:
        *(const char **)flag->value = text;
        return flag->positive && !*text ? "must not be empty" : NULL;
    case FLAG_TIME:
        return parse_time(text, flag->value);
    case FLAG_CHOICE:
        return parse_choice(text, flag->placeholder, flag->value);
    default:
        return set_number(flag, text);
    }
}

struct flag *find_flag(struct flag *flags, const char *name)
{
    for (struct flag *flag = flags; flag && flag->name; flag++)
        if (strcasecmp(flag->name, name) == 0)
            return flag;
    return NULL;
}

bool flag_given(struct flag *flags, const char *name)
{
    const struct flag *flag = find_flag(flags, name);
    assert(flag);
    return flag->given != NULL;
}

static void print_flag(const char *name, const char *placeholder, const char *help)
{
    int width = printf("  --%s %s", name, placeholder ? placeholder : "");
    if (width >= HELP_COLUMN) {
        putchar('\n');
        width = 0;
    }
    printf("%*s%s\n", HELP_COLUMN - width, "", help);
}

static void print_help(const char *command, const struct usage *usage)
{
    const char *synopsis = usage->synopsis ? usage->synopsis : "";
    printf("Usage: duering %s %s%s[OPTION]...\n%s\n\nOptions:\n", command, synopsis,
           *synopsis ? " " : "", usage->description);
    for (const struct flag *flag = usage->flags; flag && flag->name; flag++)
        print_flag(flag->name, flag->placeholder, flag->help);
    print_flag("help", NULL, "print this help");
}

static void list_options(const struct flag *flags, struct option *options)
{
    *options++ = (struct option){"help", no_argument, NULL, 'h'};
    *options++ = (struct option){"version", no_argument, NULL, OPTION_VERSION};
    for (int i = 0; flags && flags[i].name; i++) {
        assert(i < MAX_FLAGS);
        int argument = flags[i].kind == FLAG_SWITCH ? no_argument : required_argument;
        *options++ = (struct option){flags[i].name, argument, NULL, OPTION_FIRST_FLAG + i};
    }
    *options = (struct option){0};
}

static void take_flag(struct flag *flag, const char *text)
{
    const char *cause = set_flag(flag, text ? text : "true");
    if (cause)
        exit(usage_error("--%s '%s': %s", flag->name, text, cause));
}

void take_operand(struct flag *as, const char *text)
{
    const char *cause = set_flag(as, text);
    if (cause)
        exit(usage_error("%s '%s': %s", as->name, text, cause));
}

static void take_option(int option, char **argv, const struct usage *usage)
{
    switch (option) {
    case 'h':
        print_help(argv[0], usage);
        exit(EXIT_SUCCESS);
    case OPTION_VERSION:
        puts("duering " DUE_VERSION);
        exit(EXIT_SUCCESS);
    case ':':
        exit(usage_error("%s needs a value", argv[optind - 1]));
    case '?':
        if (optopt >= OPTION_FIRST_FLAG)
            exit(usage_error("--%s takes no value", usage->flags[optopt - OPTION_FIRST_FLAG].name));
        if (optopt > 0 && optopt < OPTION_VERSION)
            exit(usage_error("unknown option '-%c'", optopt));
        exit(usage_error("unknown option '%s'", argv[optind - 1]));
    default:
        take_flag(&usage->flags[option - OPTION_FIRST_FLAG], optarg);
    }
}

char **parse_arguments(int argc, char **argv, const struct usage *usage)
{
    struct option options[MAX_FLAGS + 3];
    list_options(usage->flags, options);
    optind = 0;
    for (int option; (option = getopt_long(argc, argv, ":h", options, NULL)) != -1;)
        take_option(option, argv, usage);

    if (argc - optind < usage->min_operands)
        exit(usage_error("expected %s", usage->synopsis));
    if (argc - optind > usage->max_operands)
        exit(usage_error("unexpected argument '%s'", argv[optind + usage->max_operands]));
    return argv + optind;
}
