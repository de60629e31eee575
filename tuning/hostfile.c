/* Reads the small text files of /sys, /proc and /etc. */
#include "tuning/hostfile.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void trim_end(char *text)
{
    size_t length = strlen(text);
    while (length > 0 && isspace((unsigned char)text[length - 1]))
        text[--length] = '\0';
}

char *host_path(const char *root, const char *path, char full[PATH_MAX])
{
    if (snprintf(full, PATH_MAX, "%s%s", root, path) >= PATH_MAX)
        full[0] = '\0';
    return full;
}

bool host_has(const char *root, const char *path)
{
    char full[PATH_MAX];
    return access(host_path(root, path, full), F_OK) == 0;
}

FILE *host_open(const char *root, const char *path)
{
    char full[PATH_MAX];
    return fopen(host_path(root, path, full), "re");
}

__attribute__((format(printf, 3, 0))) static bool
read_text(const char *root, char text[HOST_VALUE_MAX], const char *path_format, va_list arguments)
{
    char path[PATH_MAX];
    vsnprintf(path, sizeof path, path_format, arguments);
    text[0] = '\0';
    FILE *file = host_open(root, path);
    if (!file)
        return false;
    size_t length = fread(text, 1, HOST_VALUE_MAX, file);
    bool whole = !ferror(file) && length < HOST_VALUE_MAX;
    fclose(file);
    text[whole ? length : 0] = '\0';
    trim_end(text);
    return whole;
}

bool host_read(const char *root, char text[HOST_VALUE_MAX], const char *path_format, ...)
{
    va_list arguments;
    va_start(arguments, path_format);
    bool whole = read_text(root, text, path_format, arguments);
    va_end(arguments);
    return whole;
}

long long host_number(const char *root, long long otherwise, const char *path_format, ...)
{
    char text[HOST_VALUE_MAX];
    va_list arguments;
    va_start(arguments, path_format);
    read_text(root, text, path_format, arguments);
    va_end(arguments);
    char *end;
    long long number = strtoll(text, &end, 10);
    return end == text ? otherwise : number;
}

bool host_field(const char *root, const char *path, const char *prefix, char text[HOST_VALUE_MAX])
{
    FILE *file = host_open(root, path);
    if (!file)
        return false;
    bool found = false;
    char line[HOST_VALUE_MAX];
    while (fgets(line, sizeof line, file)) {
        if (strncmp(line, prefix, strlen(prefix)) != 0)
            continue;
        const char *value = line + strlen(prefix);
        snprintf(text, HOST_VALUE_MAX, "%s", value + strspn(value, " \t"));
        trim_end(text);
        found = true;
    }
    fclose(file);
    return found;
}

glob_t host_glob(const char *root, const char *format, ...)
{
    char pattern[PATH_MAX];
    char full[2 * PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(pattern, sizeof pattern, format, arguments);
    va_end(arguments);
    snprintf(full, sizeof full, "%s%s", root, pattern);
    glob_t matches = {0};
    glob(full, GLOB_BRACE, NULL, &matches);
    return matches;
}
