#include "common/base/text_file.h"

#include "common/base/memory.h"

#include <errno.h>
#include <iconv.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"

static char *read_bytes(const char *path, size_t *length, struct error *error)
{
    FILE *file = fopen(path, "re");
    if (!file) {
        error_set(error, "cannot read %s: %s; check the path", path, strerror(errno));
        return NULL;
    }
    char *bytes = memory_new(MAX_TEXT_FILE_BYTES + 2, 1);
    *length = fread(bytes, 1, MAX_TEXT_FILE_BYTES + 1, file);
    int failure = ferror(file) ? errno : 0;
    fclose(file);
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

// NULL for anything else. Without a mark, UTF-16 shows in the zero half of an ASCII character.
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

// Frees `bytes`. NULL if they are not in that encoding.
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
    size_t length;
    char *text = read_bytes(path, &length, error);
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

static size_t leading_space_bytes(const char *at)
{
    if (*at == ' ' || *at == '\t')
        return 1;
    return strncmp(at, NO_BREAK_SPACE, 2) == 0 ? 2 : 0;
}

char *text_file_next_line(char **rest)
{
    char *line = strsep(rest, "\n");
    if (!line || (!*rest && !line[0]))
        return NULL;
    while (leading_space_bytes(line) > 0)
        line += leading_space_bytes(line);
    char *end = line;
    for (char *at = line; *at;) {
        size_t space_bytes = leading_space_bytes(at);
        at += space_bytes ? space_bytes : 1;
        end = space_bytes ? end : at;
    }
    *end = '\0';
    return line;
}
