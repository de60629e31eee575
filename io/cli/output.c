/* Prints errors, JSON and users' text, and makes sure that lost output fails the program. */
#include "io/cli/output.h"

#include <duering.h>
#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <math.h>
#include <stdarg.h>
#include <string.h>
#include <unistd.h>
#include <wchar.h>

static char speaker[32] = "duering";
static int output_errno;

bool flush_output(void)
{
    if ((fflush(stdout) != 0 || ferror(stdout)) && !output_errno)
        output_errno = errno ? errno : EIO;
    return !output_errno;
}

static void check_output(void)
{
    if (!flush_output())
        _exit(report_failure("cannot write the output: %s", strerror(output_errno)));
}

void guard_standard_streams(void)
{
    /* If a stream is closed, the next file opened would get its output. Writes to these fail. */
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDONLY) != fd)
            _exit(EXIT_FAILURE);
    setvbuf(stderr, NULL, _IOLBF, 0);
    atexit(check_output);
}

/* Payloads are UTF-8 whatever the user's locale. Returns the locale to go back to. */
static locale_t use_utf8(void)
{
    static _Thread_local locale_t utf8;
    if (!utf8)
        utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    return uselocale(utf8);
}

/* The length of the first character, or 0 if it is not UTF-8. */
static size_t decode(const char *text, size_t size, wchar_t *character)
{
    *character = (unsigned char)*text;
    if (*character < 0x80)
        return 1;
    locale_t before = use_utf8();
    size_t length = mbrtowc(character, text, size, &(mbstate_t){0});
    uselocale(before);
    return length > size || *character > 0x10FFFF ? 0 : length;
}

static bool is_utf8(const char *text, size_t size)
{
    wchar_t character;
    for (size_t at = 0, length; at < size; at += length) {
        length = decode(text + at, size - at, &character);
        if (length == 0)
            return false;
    }
    return true;
}

/* Control characters, and those that break a line or turn its direction. */
static bool steers_terminal(wchar_t c)
{
    return c < 0x20 || (c >= 0x7F && c < 0xA0) || (c >= 0x2028 && c <= 0x202E) ||
           (c >= 0x2066 && c <= 0x2069);
}

void print_text(FILE *to, const void *text, size_t size)
{
    const char *bytes = text;
    for (size_t at = 0; at < size;) {
        wchar_t character;
        size_t length = decode(bytes + at, size - at, &character);
        if (length == 0 || steers_terminal(character)) {
            fprintf(to, "\\x%02x", (unsigned char)bytes[at++]);
            continue;
        }
        if (character == '\\')
            fputc('\\', to);
        fwrite(bytes + at, 1, length, to);
        at += length;
    }
}

void report_as(const char *command)
{
    snprintf(speaker, sizeof speaker, "duering %s", command);
}

static void report(const char *prefix, const char *format, va_list arguments)
{
    char message[2048];
    vsnprintf(message, sizeof message, format, arguments);
    fprintf(stderr, "%s: %s", speaker, prefix);
    print_text(stderr, message, strlen(message));
    fputc('\n', stderr);
}

void report_warning(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    report("warning: ", format, arguments);
    va_end(arguments);
}

int report_failure(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    report("", format, arguments);
    va_end(arguments);
    return EXIT_FAILURE;
}

int usage_error(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    report("", format, arguments);
    va_end(arguments);
    fprintf(stderr, "Try '%s --help'.\n", speaker);
    return EXIT_USAGE;
}

int report_error(int due_code)
{
    return report_failure("%s", due_explain(due_code));
}

/* json-c escapes only the ASCII controls. The others can occur only inside strings. */
void print_json(json_object *object)
{
    size_t size, written = 0;
    const char *text = json_object_to_json_string_length(
        object, JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE, &size);
    for (size_t at = 0; at < size; at++) {
        if ((unsigned char)text[at] < 0x7F)
            continue;
        wchar_t character;
        size_t length = decode(text + at, size - at, &character);
        if (length && steers_terminal(character)) {
            printf("%.*s\\u%04x", (int)(at - written), text + written, (unsigned)character);
            written = at + length;
        }
    }
    puts(text + written);
    json_object_put(object);
}

void json_add_int(json_object *object, const char *key, int64_t value)
{
    json_object_object_add(object, key, json_object_new_int64(value));
}

void json_add_uint(json_object *object, const char *key, uint64_t value)
{
    json_object_object_add(object, key, json_object_new_uint64(value));
}

void json_add_bool(json_object *object, const char *key, bool value)
{
    json_object_object_add(object, key, json_object_new_boolean(value));
}

void json_add_double(json_object *object, const char *key, double value)
{
    json_object_object_add(object, key, isfinite(value) ? json_object_new_double(value) : NULL);
}

void json_add_text(json_object *object, const char *key, const char *text)
{
    json_object_object_add(object, key, text ? json_object_new_string(text) : NULL);
}

static json_object *new_hex_string(const unsigned char *bytes, size_t size)
{
    char *hex = malloc(2 * size + 1);
    if (!hex)
        exit(report_failure("out of memory"));
    for (size_t i = 0; i < size; i++)
        snprintf(hex + 2 * i, 3, "%02x", bytes[i]);
    json_object *string = json_object_new_string_len(hex, (int)(2 * size));
    free(hex);
    return string;
}

void json_add_payload(json_object *object, const void *payload, size_t size)
{
    bool text = is_utf8(payload, size);
    json_object_object_add(object, "payload",
                           text ? json_object_new_string_len(size ? payload : "", (int)size)
                                : NULL);
    if (!text)
        json_object_object_add(object, "payload_hex", new_hex_string(payload, size));
}
