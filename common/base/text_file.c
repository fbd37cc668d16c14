#include "common/base/text_file.h"

#include "common/base/text.h"

#include <ctype.h>
#include <errno.h>
#include <iconv.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static char *read_bytes(FILE *file, const char *path, size_t *length, struct error *error)
{
    char *bytes = memory_new(MAX_TEXT_FILE_BYTES + 2, 1);
    *length = fread(bytes, 1, MAX_TEXT_FILE_BYTES + 1, file);
    int failure = ferror(file) ? errno : 0;
    if (!failure && *length <= MAX_TEXT_FILE_BYTES)
        return bytes;
    if (failure)
        error_set(error, "cannot read %s: %s; check the path", path, strerror(failure));
    else
        error_set(error, "%s is larger than the limit of 1 MiB; check that it is the right file",
                  path);
    free(bytes);
    return NULL;
}

// Returns the name of the file's UTF-16 encoding, or NULL if it is not UTF-16. Without a byte-order
// mark, UTF-16 is recognised by the zero byte in its first character.
static const char *utf16_encoding(const char *bytes, size_t length)
{
    if (length < 2)
        return NULL;
    if (memcmp(bytes, "\xff\xfe", 2) == 0 || (bytes[0] && !bytes[1]))
        return "UTF-16LE";
    if (memcmp(bytes, "\xfe\xff", 2) == 0 || (!bytes[0] && bytes[1]))
        return "UTF-16BE";
    return NULL;
}

// Converts the text to UTF-8, and frees `bytes`. Returns NULL if they are not valid in that
// encoding.
static char *to_utf8(char *bytes, size_t *length, const char *encoding)
{
    size_t room = 2 * *length;
    char *converted = memory_new(room + 1, 1);
    char *in = bytes;
    char *out = converted;
    iconv_t converter = iconv_open("UTF-8", encoding);
    bool valid = (intptr_t)converter != -1;
    if (valid) {
        valid = iconv(converter, &in, length, &out, &room) != (size_t)-1;
        iconv_close(converter);
    }
    free(bytes);
    *length = (size_t)(out - converted);
    if (valid)
        return converted;
    free(converted);
    return NULL;
}

static void normalise(char *text)
{
    const char *in = text;
    if (strncmp(in, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        in += strlen(BYTE_ORDER_MARK);
    for (; *in; in++) {
        if (in[0] != '\r' || in[1] != '\n')
            *text++ = (char)(*in == '\r' ? '\n' : *in);
    }
    *text = '\0';
}

char *text_file_read(const char *path, struct error *error)
{
    FILE *file = fopen(path, "re");
    if (!file) {
        error_set(error, "cannot read %s: %s; check the path", path, strerror(errno));
        return NULL;
    }
    char *text = text_file_read_stream(file, path, error);
    fclose(file);
    return text;
}

char *text_file_read_stream(FILE *file, const char *path, struct error *error)
{
    size_t length;
    char *text = read_bytes(file, path, &length, error);
    if (!text)
        return NULL;
    const char *encoding = utf16_encoding(text, length);
    if (encoding)
        text = to_utf8(text, &length, encoding);
    if (!text || strlen(text) != length) {
        error_set(error, "%s is not a text file; save it as UTF-8", path);
        free(text);
        return NULL;
    }
    normalise(text);
    return text;
}

// Returns the next character and moves `*at` past it. No-break spaces and curly quotes, which come
// with text that is pasted from documents, are turned into their ASCII forms.
static char take_plain(const char **at)
{
    static const struct {
        const char *typeset;
        char plain;
    } forms[] = {
        {"\u00a0", ' '}, {"\u2018", '\''}, {"\u2019", '\''}, {"\u201c", '"'}, {"\u201d", '"'},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(forms); i++) {
        if (strncmp(*at, forms[i].typeset, strlen(forms[i].typeset)) == 0) {
            *at += strlen(forms[i].typeset);
            return forms[i].plain;
        }
    }
    return *(*at)++;
}

void text_file_plain_punctuation(char *line)
{
    for (const char *in = line; (*line = take_plain(&in));)
        line++;
}

static const char *skip_blanks(const char *at)
{
    for (const char *next = at; isspace((unsigned char)take_plain(&next));)
        at = next;
    return at;
}

char *text_file_next_line(char **rest)
{
    char *line = strsep(rest, "\n");
    if (!line || (!*rest && !line[0]))
        return NULL;
    line = (char *)skip_blanks(line);
    char *end = line;
    while (*skip_blanks(end))
        end = (char *)skip_blanks(end) + 1;
    *end = '\0';
    return line;
}

static bool starts_comment(const char *at)
{
    return *at == '#' || *at == ';';
}

// Extracts a quoted value, in which a doubled quote stands for one quote. Returns false unless the
// text is exactly one quoted value, perhaps followed by a comment.
static bool unquote(const char *at, const char *opening, const char *closing, struct text *value)
{
    if (strncmp(at, opening, strlen(opening)) != 0)
        return false;
    size_t width = strlen(closing);
    for (at += strlen(opening); *at; at++) {
        if (strncmp(at, closing, width) == 0) {
            at += width;
            if (strncmp(at, closing, width) != 0) {
                at = skip_blanks(at);
                if (!*at || starts_comment(at))
                    return true;
                break;
            }
        }
        text_add_bytes(value, at, 1);
    }
    value->length = 0;
    return false;
}

char *text_file_value(const char *raw)
{
    static const char *const quotes[][2] = {{"\"", "\""}, {"'", "'"}, {"“", "”"}, {"‘", "’"}};
    struct text value = {0};
    text_add_bytes(&value, "", 0);
    raw = skip_blanks(raw);
    for (size_t i = 0; i < ARRAY_LENGTH(quotes); i++) {
        if (unquote(raw, quotes[i][0], quotes[i][1], &value))
            return value.bytes;
    }
    const char *end = raw;
    for (const char *at = raw; *at; at = skip_blanks(end)) {
        if ((at == raw || at > end) && starts_comment(at))
            break;
        // Skip over a quoted part, because a # inside it, as in password='a #b', does not start a
        // comment.
        if ((*at == '\'' || *at == '"') && strchr(at + 1, *at))
            at = strchr(at + 1, *at);
        end = at + 1;
    }
    text_add_bytes(&value, raw, (size_t)(end - raw));
    return value.bytes;
}
