#include "common/base/text.h"

#include "common/base/clock.h"

#include <ctype.h>
#include <iconv.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
    LAST_CHARACTER = 0x10ffff // the highest Unicode code point; glibc's decoder accepts higher ones
};

static void reserve(struct text *text, size_t more_bytes)
{
    size_t needed = text->length + more_bytes + 1;
    if (text->bytes && needed <= text->capacity)
        return;
    text->capacity = needed > 2 * text->capacity ? needed + 64 : 2 * text->capacity;
    text->bytes = memory_resize(text->bytes, text->capacity, 1);
}

void text_add_arguments(struct text *text, const char *format, va_list arguments)
{
    reserve(text, 0);
    size_t room = text->capacity - text->length;
    va_list again;
    va_copy(again, arguments);
    int length = vsnprintf(text->bytes + text->length, room, format, arguments);
    if (length > 0 && (size_t)length >= room) {
        reserve(text, (size_t)length);
        vsnprintf(text->bytes + text->length, (size_t)length + 1, format, again);
    }
    va_end(again);
    text->length += length > 0 ? (size_t)length : 0;
    text->bytes[text->length] = '\0';
}

void text_add(struct text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    text_add_arguments(text, format, arguments);
    va_end(arguments);
}

char *text_format(const char *format, ...)
{
    struct text text = {0};
    va_list arguments;
    va_start(arguments, format);
    text_add_arguments(&text, format, arguments);
    va_end(arguments);
    return text.bytes;
}

char *arena_format(struct arena *arena, const char *format, ...)
{
    struct text text = {0};
    va_list arguments;
    va_start(arguments, format);
    text_add_arguments(&text, format, arguments);
    va_end(arguments);
    char *kept = arena_text(arena, text.bytes);
    free(text.bytes);
    return kept;
}

void text_add_bytes(struct text *text, const void *bytes, size_t length)
{
    reserve(text, length);
    if (length > 0)
        memcpy(text->bytes + text->length, bytes, length);
    text->length += length;
    text->bytes[text->length] = '\0';
}

void text_add_shell_word(struct text *text, const char *word)
{
    static const char harmless[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789%+,-./:=@_";
    if (word[0] && !word[strspn(word, harmless)]) {
        text_add(text, "%s", word);
        return;
    }
    text_add(text, "'");
    for (; *word; word++) {
        if (*word == '\'')
            text_add(text, "'\\''");
        else
            text_add_bytes(text, word, 1);
    }
    text_add(text, "'");
}

void text_add_conninfo(struct text *text, const char *keyword, const char *value)
{
    text_add_bytes(text, keyword, strlen(keyword));
    text_add_bytes(text, "='", 2);
    for (; *value; value++) {
        if (*value == '\'' || *value == '\\')
            text_add_bytes(text, "\\", 1);
        text_add_bytes(text, value, 1);
    }
    text_add_bytes(text, "' ", 2);
}

// Decodes one UTF-8 character, and returns its length in bytes, or 0 if it is invalid. This uses
// iconv because mbrtowc needs a UTF-8 locale, which an agent's host may lack.
static size_t decode(const char *at, wchar_t *character)
{
    *character = (unsigned char)*at;
    if (isascii(*at))
        return 1;
    char *in = (char *)at, *out = (char *)character;
    size_t left = strnlen(at, MB_LEN_MAX), room = sizeof *character;
    iconv_t decoder = iconv_open("WCHAR_T", "UTF-8");
    if ((intptr_t)decoder == -1)
        return 0;
    iconv(decoder, &in, &left, &out, &room);
    iconv_close(decoder);
    return *character <= LAST_CHARACTER ? (size_t)(in - at) : 0;
}

char *arena_join(struct arena *arena, char *const *items, size_t count)
{
    struct text list = {0};
    for (size_t i = 0; i < count; i++)
        text_add(&list, "%s%s", i > 0 ? ", " : "", items[i]);
    char *joined = arena_text(arena, count > 0 ? list.bytes : "");
    free(list.bytes);
    return joined;
}

static int by_text(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void text_sort(char **items, size_t count)
{
    qsort(items, count, sizeof *items, by_text);
}

char *arena_printable(struct arena *arena, const char *text)
{
    return text_make_printable(arena_text(arena, text), false);
}

void text_copy(char *to, size_t capacity, const char *from)
{
    size_t length = 0;
    while (from[length]) {
        size_t bytes = decode(from + length, &(wchar_t){0});
        size_t next = length + (bytes ? bytes : 1);
        if (next >= capacity)
            break;
        length = next;
    }
    memmove(to, from, length);
    to[length] = '\0';
}

// Replaces `length` bytes with up to three asterisks, in place, and returns a pointer just past
// them.
static char *hide(char *from, size_t length)
{
    size_t kept = MIN(length, 3);
    memset(from, '*', kept);
    memmove(from + kept, from + length, strlen(from + length) + 1);
    return from + kept;
}

static size_t quoted_length(const char *text)
{
    size_t length = 0;
    while (text[length] && (text[length] != '\'' || text[length + 1] == '\''))
        length += (text[length] == '\\' || text[length] == '\'') && text[length + 1] ? 2 : 1;
    return length;
}

char *text_hide_passwords(char *text)
{
    enum {
        LONGEST_PORT_BYTES = 20 // allows for punctuation after a port in a sentence
    };
    for (char *at = text; (at = strstr(at, "://"));) {
        at += strlen("://");
        size_t length = strcspn(at, " \t\n");
        char *colon = memchr(at, ':', length), *end = memrchr(at, '@', length);
        // If a long password was truncated, its @ may be missing. Anything this long after the
        // colon cannot be a port, so hide it.
        if (colon && !end && *at != '[' && strcspn(colon, " \t\n/?,") > LONGEST_PORT_BYTES)
            end = at + length;
        if (colon && end && colon < end)
            at = hide(colon + 1, (size_t)(end - colon - 1));
    }
    for (char *at = text; (at = strcasestr(at, "password"));) {
        at += strlen("password");
        at += strspn(at, " ");
        bool has_sign = *at == '=';
        at += has_sign ? 1 + strspn(at + 1, " ") : 0;
        if (*at == '\'' && (has_sign || at[-1] == ' '))
            at = hide(at + 1, quoted_length(at + 1));
        else if (has_sign)
            at = hide(at, strcspn(at, " \t\n'"));
    }
    return text;
}

char *text_trim(char *text)
{
    static const char spaces[] = " \t\n\v\f\r";
    size_t length = strlen(text);
    while (length > 0 && strchr(spaces, text[length - 1]))
        text[--length] = '\0';
    return text + strspn(text, spaces);
}

size_t text_width(const char *text, size_t length)
{
    size_t characters = 0;
    for (const char *end = text + length; text < end; characters++) {
        size_t bytes = decode(text, &(wchar_t){0});
        text += bytes ? bytes : 1;
    }
    return characters;
}

// Returns whether the character is a terminal control code, a line separator, or a control for the
// direction of text.
static bool is_control(wchar_t code)
{
    return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
}

bool text_is_utf8(const char *text)
{
    wchar_t character;
    for (size_t bytes; *text; text += bytes)
        if (!(bytes = (unsigned char)*text < 0x80 ? 1 : decode(text, &character)))
            return false;
    return true;
}

char *text_make_printable(char *text, bool keep_newlines)
{
    for (char *at = text; *at;) {
        wchar_t character;
        size_t bytes = decode(at, &character);
        if (bytes > 0 && (!is_control(character) || (keep_newlines && *at == '\n')))
            at += bytes;
        else
            *at = *at == '\t' ? ' ' : '?';
    }
    return text;
}

struct short_text text_count(uint64_t count)
{
    char digits[24];
    int length = snprintf(digits, sizeof digits, "%" PRIu64, count);
    struct short_text result = {0};
    char *out = result.text;
    for (int i = 0; i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0)
            *out++ = ',';
        *out++ = digits[i];
    }
    return result;
}

// Formats a value with three significant digits, or with all its whole digits if it is 1000 or
// more.
static struct short_text with_unit(double value, const char *unit)
{
    struct short_text result;
    int decimals = value < 9.995 ? 2 : value < 99.95 ? 1 : 0;
    snprintf(result.text, sizeof result.text, "%.*f %s", decimals, value, unit);
    return result;
}

static struct short_text whole_with_unit(uint64_t value, const char *unit)
{
    struct short_text result;
    snprintf(result.text, sizeof result.text, "%" PRIu64 " %s", value, unit);
    return result;
}

struct short_text text_tps(double tps)
{
    if (tps >= 999.95)
        return text_count((uint64_t)(tps + 0.5));
    struct short_text text;
    snprintf(text.text, sizeof text.text, tps >= 100 ? "%.4g" : "%.3g", tps);
    return text;
}

struct short_text text_bytes(uint64_t bytes)
{
    static const char *const units[] = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    if (bytes < 1024)
        return whole_with_unit(bytes, "B");
    double value = (double)bytes / 1024;
    size_t unit = 0;
    for (; value >= 1023.5 && unit + 1 < ARRAY_LENGTH(units); unit++)
        value /= 1024;
    return with_unit(value, units[unit]);
}

struct short_text text_latency(uint64_t us)
{
    if (us < 1000)
        return whole_with_unit(us, "us");
    return us < 999500 ? with_unit((double)us / 1e3, "ms") : with_unit((double)us / 1e6, "s");
}

// Writes `ns` as an exact decimal number of the given unit, without trailing zeros.
static void write_decimal(char *out, size_t capacity, int64_t ns, int64_t unit_ns, const char *unit)
{
    char fraction[12] = "";
    size_t length = 0;
    for (int64_t rest = ns % unit_ns; rest > 0; rest = rest * 10 % unit_ns) {
        if (length == 0)
            fraction[length++] = '.';
        fraction[length++] = (char)('0' + rest * 10 / unit_ns);
    }
    snprintf(out, capacity, "%d%s%s", (int)(ns / unit_ns), fraction, unit);
}

struct short_text text_duration(int64_t ns)
{
    struct short_text result = {"0s"};
    char *out = result.text;
    const char *end = out + sizeof result.text;
    if (ns <= 0)
        return result;
    if (ns < NS_PER_S) {
        bool brief = ns < NS_PER_MS;
        write_decimal(out, sizeof result.text, ns, brief ? NS_PER_US : NS_PER_MS,
                      brief ? "us" : "ms");
        return result;
    }
    int minutes = (int)(ns / (60 * NS_PER_S));
    if (minutes >= 60)
        out += snprintf(out, (size_t)(end - out), "%dh", minutes / 60);
    if (minutes % 60 > 0)
        out += snprintf(out, (size_t)(end - out), "%dm", minutes % 60);
    if (ns % (60 * NS_PER_S) > 0)
        write_decimal(out, (size_t)(end - out), ns % (60 * NS_PER_S), NS_PER_S, "s");
    return result;
}

struct short_text text_date(int64_t unix_s)
{
    struct short_text result = {"an unknown date"};
    time_t moment = (time_t)unix_s;
    struct tm parts;
    if (gmtime_r(&moment, &parts))
        strftime(result.text, sizeof result.text, "%Y-%m-%d %H:%M UTC", &parts);
    return result;
}

const char *text_plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}
