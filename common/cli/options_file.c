#include "common/cli/options_file.h"

#include "common/base/parse.h"
#include "common/base/text_file.h"
#include "common/cli/option_value.h"

#include <ini.h>
#include <stdlib.h>
#include <string.h>

struct reader {
    struct invocation *invocation;
    const char *path;
    char *rest;
    int line_number;
    bool refused;
    struct error *error;
};

static char *next_line(char *buffer, int capacity, void *context)
{
    struct reader *reader = context;
    const char *line = reader->refused ? NULL : text_file_next_line(&reader->rest);
    if (!line)
        return NULL;
    reader->line_number++;
    text_copy(buffer, (size_t)capacity, line);
    return buffer;
}

static bool starts_comment(const char *at)
{
    return *at == '#' || *at == ';';
}

// The bytes of the blank at this place, if any. No-break spaces come with pasted text.
static size_t blank_bytes(const char *at)
{
    return strncmp(at, "\u00a0", 2) == 0 ? 2 : *at == ' ' || *at == '\t';
}

static const char *skip_blanks(const char *at)
{
    while (blank_bytes(at) > 0)
        at += blank_bytes(at);
    return at;
}

// Inside quotes, a doubled quote stands for one. False if the text is not one quoted value.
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

// The value without its quotes and its comment. The caller frees it.
static char *plain_value(const char *raw)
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
        // A quoted part, as in password='a #b', holds no comment.
        if ((*at == '\'' || *at == '"') && strchr(at + 1, *at))
            at = strchr(at + 1, *at);
        end = at + 1;
    }
    text_add_bytes(&value, raw, (size_t)(end - raw));
    return value.bytes;
}

static const char *command_word(const struct usage *usage)
{
    const char *space = strrchr(usage->name, ' ');
    return space ? space + 1 : usage->name;
}

static const struct usage *find_section(const struct usage *usage, const char *section,
                                        struct error *error)
{
    struct suggestion suggestion = {.typed = section};
    if (words_match(section, command_word(usage)))
        return usage;
    for (const struct usage *const *other = usage->relatives; other && *other; other++) {
        if (words_match(section, command_word(*other)))
            return *other;
        suggestion_offer(&suggestion, command_word(*other));
    }
    error_set(error, "unknown section [%s]; a section is named after a command, such as [%s]",
              section, suggestion.best ? suggestion.best : command_word(usage));
    return NULL;
}

static bool some_command_has(const struct usage *usage, const char *key)
{
    for (const struct usage *const *other = usage->relatives; other && *other; other++) {
        if (option_find(*other, key).spec)
            return true;
    }
    return false;
}

static bool refuse_key(const struct usage *usage, const char *key, struct error *error)
{
    const char *meant = option_suggest(usage, key);
    for (const struct usage *const *other = usage->relatives; !meant && other && *other; other++)
        meant = option_suggest(*other, key);
    // What follows a space may be a value that lacks its "=", and so a password.
    int shown = (int)strcspn(key, " \t@");
    if (key[shown] && !meant)
        return error_set(error, "\"%.*s ...\" is not a setting; write NAME = VALUE", shown, key);
    if (meant && strcmp(meant, key) != 0)
        return error_set(error, "unknown key \"%.*s\"; did you mean %s?", shown, key, meant);
    return error_set(error, "unknown key \"%s\"; see \"%s --help\" for the names", key,
                     usage->name);
}

static bool give_value(struct reader *reader, struct option_value value, const char *raw)
{
    const struct option_spec *spec = value.option.spec;
    if (!raw && spec->kind != OPTION_FLAG)
        return error_set(reader->error, "%s needs a value; write %s = %s", spec->name, spec->name,
                         spec->value_name ? spec->value_name : "VALUE");
    for (size_t i = 0; i < reader->invocation->value_count; i++) {
        const struct option_value *earlier = &reader->invocation->values[i];
        if (earlier->option.spec == spec && earlier->source == value.source &&
            spec->kind != OPTION_LIST)
            return error_set(reader->error, "%s is set twice, first at %.*s; keep one", spec->name,
                             (int)(strrchr(earlier->place, ':') - earlier->place), earlier->place);
    }
    char *text = plain_value(raw ? raw : "true");
    char *place = text_format("%s:%d: %s", reader->path, reader->line_number, spec->name);
    value.text = text;
    value.place = place;
    option_give(reader->invocation, value);
    free(text);
    free(place);
    return true;
}

static bool take_setting(struct reader *reader, const char *section, const char *key,
                         const char *raw)
{
    const struct usage *usage = reader->invocation->usage;
    const struct usage *addressed =
        section[0] ? find_section(usage, section, reader->error) : usage;
    if (!addressed)
        return false;
    struct option option = option_find(addressed, key);
    if (!option.spec)
        return (!section[0] && some_command_has(usage, key)) ||
               refuse_key(addressed, key, reader->error);
    enum option_source source = section[0] ? SOURCE_FILE_SECTION : SOURCE_FILE;
    return addressed != usage ||
           give_value(reader, (struct option_value){.option = option, .source = source}, raw);
}

static int on_setting(void *context, const char *section, const char *key, const char *raw)
{
    struct reader *reader = context;
    char *plain_section = plain_value(section);
    char *plain_key = plain_value(key + strspn(key, "-"));
    // A flag's comment may hold a colon, which inih takes for the start of a value.
    const char *value = strpbrk(key, "#;") ? NULL : raw;
    reader->refused = !take_setting(reader, plain_section, plain_key, value);
    free(plain_section);
    free(plain_key);
    return !reader->refused;
}

bool options_file_read(struct invocation *invocation, const char *path, struct error *error)
{
    char *text = text_file_read(path, error);
    if (!text)
        return false;
    // By default inih cuts lines at 200 bytes, and finds comments inside quotes.
    ini_use_stack = false;
    ini_max_line = ini_initial_alloc = (int)strlen(text) + 3;
    ini_allow_inline_comments = false;
    ini_allow_multiline = false;
    ini_allow_no_value = true;

    struct reader reader = {.invocation = invocation, .path = path, .rest = text, .error = error};
    int bad_line = ini_parse_stream(next_line, &reader, on_setting, &reader);
    free(text);
    if (bad_line == 0)
        return true;
    if (!reader.refused || bad_line != reader.line_number)
        error_set(error, "cannot read this line; write NAME = VALUE, or [COMMAND]");
    return error_wrap(error, "%s:%d", path, bad_line);
}

void options_file_add_line(struct text *file, const char *name, const char *value)
{
    char *printable = text_make_printable(text_format("%s", value), false);
    bool plain = printable[0] && !printable[strspn(printable, "abcdefghijklmnopqrstuvwxyz"
                                                              "0123456789%,-./:@_")];
    text_add(file, plain ? "%s = " : "%s = \"", name);
    for (const char *at = printable; *at; at++)
        text_add(file, *at == '"' ? "\"%c" : "%c", *at);
    text_add(file, plain ? "\n" : "\"\n");
    free(printable);
}
