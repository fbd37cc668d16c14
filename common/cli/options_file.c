// The settings file of --config: INI, with a key for each option. docs/reference/settings.md has
// the rules.
#include "common/base/parse.h"
#include "common/base/text_file.h"
#include "common/cli/option_value.h"

#include <ctype.h>
#include <ini.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

#define VARIANT "variant"

// The words that begin the sections' headings, in the order of enum section_kind.
static const char *const section_words[] = {VARIANT, "group", "event"};

enum {
    // The most of a line that is passed to inih. It is far more than any key or heading needs, and
    // less than inih's limit on a line.
    MAX_HEAD_BYTES = 100
};

struct settings_reader {
    struct invocation *invocation;
    const char *path;
    char *rest;
    int line_number;
    const char *value; // the current line's value, as typed; NULL if it has none
    bool refused;
    bool has_text_after_section;
    struct error *error;
};

// If the line is a heading such as [variant NAME] with the word `kind`, this returns NAME, which
// the caller frees. Otherwise it returns NULL.
static char *section_name(const char *line, const char *kind)
{
    if (line[0] != '[')
        return NULL;
    const char *word = line + 1 + strspn(line + 1, " \t");
    const char *end = strchr(word, ']');
    if (!end || strncasecmp(word, kind, strlen(kind)) != 0 ||
        isalnum((unsigned char)word[strlen(kind)]))
        return NULL;
    word += strlen(kind);
    word += *word == ':';
    char *typed = text_format("%.*s", (int)(end - word), word);
    text_file_plain_punctuation(typed);
    const char *bare = text_trim(typed);
    char *name = *bare == '"' || *bare == '\'' ? text_file_value(bare) : text_format("%s", bare);
    free(typed);
    return name;
}

// Returns an array with the same `count` items and room for one more. When `count` reaches a power
// of two, it copies them into a new array of twice the size in the arena.
static void *with_room(struct arena *arena, void *items, size_t count, size_t item_bytes)
{
    if (count & (count - 1))
        return items;
    void *grown = arena_new(arena, 2 * count + 1, item_bytes);
    return count ? memcpy(grown, items, count * item_bytes) : grown;
}

// Records a [variant NAME], [group NAME] or [event NAME] heading. inih truncates long names and
// does not report empty sections, so it is given only the first word.
static const char *note_named_section(struct settings_reader *reader, const char *line)
{
    struct invocation *invocation = reader->invocation;
    struct arena *arena = &invocation->arena;
    for (enum section_kind kind = SECTION_VARIANT; kind <= SECTION_EVENT; kind++) {
        char *name = section_name(line, section_words[kind]);
        if (!name)
            continue;
        if (kind == SECTION_VARIANT) {
            option_list_add(&invocation->variants, arena_text(arena, name), arena);
        } else {
            invocation->sections = with_room(arena, invocation->sections, invocation->section_count,
                                             sizeof *invocation->sections);
            invocation->sections[invocation->section_count++] = (struct named_section){
                kind, arena_text(arena, name),
                arena_format(arena, "%s:%d", reader->path, reader->line_number)};
        }
        free(name);
        return arena_format(arena, "[%s]", section_words[kind]);
    }
    return line;
}

// Builds of inih differ in how they treat long lines, comments after a value, and keys without a
// value. So inih gets each line only up to its value, and we keep the value ourselves.
static char *next_line(char *buffer, int capacity, void *context)
{
    struct settings_reader *reader = context;
    const char *line = reader->refused ? NULL : text_file_next_line(&reader->rest);
    if (!line)
        return NULL;
    reader->line_number++;
    const char *rest = line[0] == '[' && strchr(line, ']') ? strchr(line, ']') + 1 : "";
    char *text_after = text_file_value(rest);
    reader->has_text_after_section = reader->refused = text_after[0] != '\0';
    free(text_after);
    if (reader->refused)
        return NULL;
    line = note_named_section(reader, line);
    size_t head_bytes = strcspn(line, line[0] == '[' ? "" : "=:#;");
    reader->value =
        line[head_bytes] == '=' || line[head_bytes] == ':' ? line + head_bytes + 1 : NULL;
    snprintf(buffer, (size_t)capacity, "%.*s%s\n", (int)MIN(head_bytes, MAX_HEAD_BYTES), line,
             head_bytes > 0 || reader->value ? "=" : "");
    return buffer;
}

static const struct usage *find_section(const struct usage *usage, const char *section,
                                        struct error *error)
{
    struct suggestion suggestion = {.typed = section};
    if (words_match(section, usage_word(usage)))
        return usage;
    for (const struct usage *const *other = usage->relatives; other && *other; other++) {
        if (words_match(section, usage_word(*other)))
            return *other;
        suggestion_offer(&suggestion, usage_word(*other));
    }
    if (usage->varied_command && !suggestion.best)
        error_set(error, "unknown section [%s]; for a variant, write [" VARIANT " NAME]", section);
    else
        error_set(error, "unknown section [%s]; a section is named after a command, such as [%s]",
                  section, suggestion.best ? suggestion.best : usage_word(usage));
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
    // Quote the key only up to the first space. The rest may be a password whose "=" was forgotten.
    int shown = (int)strcspn(key, " \t@");
    if (key[shown] && !meant)
        return error_set(error, "\"%.*s ...\" is not a setting; write NAME = VALUE", shown, key);
    if (meant && strcmp(meant, key) != 0)
        return error_set(error, "unknown key \"%.*s\"; did you mean %s?", shown, key, meant);
    return error_set(error, "unknown key \"%s\"; see \"%s --help\" for the names", key,
                     usage->name);
}

static const char *path_beside_file(struct settings_reader *reader, const char *path)
{
    const char *slash = strrchr(reader->path, '/');
    bool is_standard_input = path[0] == '-' && (!path[1] || path[1] == '@');
    if (!slash || !path[0] || path[0] == '/' || is_standard_input)
        return path;
    return arena_format(&reader->invocation->arena, "%.*s/%s", (int)(slash - reader->path),
                        reader->path, path);
}

// Whether what looks like a comment may really be part of the value: a ; can separate two commands,
// and a # without a space after it is an SQL operator.
static bool may_be_cut_short(const char *raw, const char *text)
{
    const char *start = strstr(raw, text);
    const char *rest = start ? start + strlen(text) : "";
    rest += strspn(rest, " \t");
    return rest[0] == ';' || (rest[0] == '#' && rest[1] && strchr(">-#", rest[1]));
}

static bool give_value(struct settings_reader *reader, struct option_value value, const char *raw)
{
    const struct option_spec *spec = value.option.spec;
    if (!raw && spec->kind != OPTION_FLAG)
        return error_set(reader->error, "%s needs a value; write %s = %s", spec->name, spec->name,
                         option_value_name(spec));
    for (size_t i = reader->invocation->value_count; spec->kind != OPTION_LIST && i-- > 0;) {
        const struct option_value *earlier = &reader->invocation->values[i];
        if (earlier->source != value.source)
            continue;
        // A variant's lines are consecutive, so all earlier values belong to other variants.
        if (earlier->variant != value.variant)
            break;
        if (earlier->option.spec == spec)
            return error_set(reader->error, "%s is set twice, first at %.*s; keep one", spec->name,
                             (int)(strrchr(earlier->place, ':') - earlier->place), earlier->place);
    }
    char *text = text_file_value(raw ? raw : "true");
    if (spec->is_code && raw && may_be_cut_short(raw, text)) {
        free(text);
        return error_set(reader->error,
                         "%s: a ; or # after a space could begin a comment, or be part of the "
                         "command; put the whole value in quotes, join commands with &&, or begin "
                         "the comment with \"# \"",
                         spec->name);
    }
    char *place = text_format("%s:%d: %s", reader->path, reader->line_number, spec->name);
    // The items of an `adds_up` list have the form NAME=VALUE, so a path begins only after the
    // equals sign.
    const char *equals = spec->adds_up ? strchr(text, '=') : NULL;
    const char *path = equals ? equals + 1 + strspn(equals + 1, " \t") : text;
    value.text = spec->is_beside_file
                     ? arena_format(&reader->invocation->arena, "%.*s%s", (int)(path - text), text,
                                    path_beside_file(reader, path))
                     : text;
    value.place = place;
    option_give(reader->invocation, value);
    free(text);
    free(place);
    return true;
}

static bool keep_section_line(struct settings_reader *reader, const char *section, const char *key,
                              const char *raw, size_t variant)
{
    struct invocation *invocation = reader->invocation;
    struct arena *arena = &invocation->arena;
    invocation->section_lines =
        with_room(arena, invocation->section_lines, invocation->section_line_count,
                  sizeof *invocation->section_lines);
    invocation->section_lines[invocation->section_line_count++] =
        (struct section_line){section, arena_text(arena, key), raw ? arena_text(arena, raw) : NULL,
                              reader->line_number, variant};
    return true;
}

static bool take_setting(struct settings_reader *reader, const char *section, const char *key,
                         const char *raw)
{
    const struct usage *usage = reader->invocation->usage;
    size_t variant_count = reader->invocation->variants.count;
    bool is_variant = variant_count > 0 && strcmp(section, VARIANT) == 0;
    if (is_variant && !usage->varied_command)
        return true;
    struct invocation *invocation = reader->invocation;
    if (!strcmp(section, section_words[SECTION_GROUP]) ||
        !strcmp(section, section_words[SECTION_EVENT]))
        return invocation->section_count == 0 ||
               keep_section_line(reader, invocation->sections[invocation->section_count - 1].name,
                                 key, raw, 0);
    const char *dot = strchr(key, '.');
    if (is_variant && dot)
        return keep_section_line(reader,
                                 arena_format(&invocation->arena, "%.*s", (int)(dot - key), key),
                                 dot + 1, raw, variant_count);
    bool is_varied = usage->varied_command && words_match(section, usage->varied_command);
    const struct usage *addressed = section[0] && !is_variant && !is_varied
                                        ? find_section(usage, section, reader->error)
                                        : usage;
    if (!addressed)
        return false;
    struct bound_option option = option_find(addressed, key);
    for (const struct option_refusal *known = usage->refusals;
         !option.spec && addressed == usage && known && known->name; known++)
        if (words_match(key, known->name))
            return error_set(reader->error, "%s is not supported; %s", known->name, known->advice);
    if (!option.spec)
        return (!section[0] && some_command_has(usage, key)) ||
               refuse_key(addressed, key, reader->error);
    struct option_value value = {.option = option, .source = SOURCE_FILE};
    if (is_variant) {
        value.source = SOURCE_VARIANT;
        value.variant = variant_count - 1;
    } else if (section[0]) {
        value.source = is_varied ? SOURCE_VARIED_SECTION : SOURCE_FILE_SECTION;
    }
    return addressed != usage || give_value(reader, value, raw);
}

static int on_setting(void *context, const char *section, const char *key,
                      const char *no_value __attribute__((unused)))
{
    struct settings_reader *reader = context;
    char *plain_section = text_file_value(section);
    char *plain_key = text_file_value(key + strspn(key, "-"));
    reader->refused = !take_setting(reader, plain_section, plain_key, reader->value);
    free(plain_section);
    free(plain_key);
    return !reader->refused;
}

static void set_variant_values_aside(struct invocation *invocation)
{
    size_t count = invocation->value_count;
    invocation->variant_values = memory_new(count + 1, sizeof(struct option_value));
    invocation->value_count = 0;
    for (size_t i = 0; i < count; i++) {
        struct option_value value = invocation->values[i];
        if (value.source == SOURCE_VARIANT)
            invocation->variant_values[invocation->variant_value_count++] = value;
        else
            invocation->values[invocation->value_count++] = value;
    }
}

static bool check_section_lines(const struct invocation *invocation, struct error *error)
{
    for (size_t i = 0; i < invocation->section_line_count; i++) {
        const struct section_line *line = &invocation->section_lines[i];
        size_t at = 0;
        while (at < invocation->section_count &&
               !words_match(invocation->sections[at].name, line->section))
            at++;
        if (at == invocation->section_count)
            return error_set(
                error,
                "%s:%d: no group or event is called \"%s\"; add its section, or correct the name",
                invocation->file_path, line->line_number, line->section);
    }
    return true;
}

static bool applies_to(const struct section_line *line, const struct invocation *common,
                       size_t index)
{
    return words_match(line->section, common->sections[index].name) &&
           (line->variant == 0 || line->variant == common->variant);
}

const char *options_typed_in_section(const struct invocation *common, size_t index,
                                     const char *name)
{
    const struct section_line *found = NULL;
    for (size_t i = 0; i < common->section_line_count; i++) {
        const struct section_line *line = &common->section_lines[i];
        if (applies_to(line, common, index) && words_match(line->key, name) &&
            (!found || !found->variant))
            found = line;
    }
    return found ? found->raw : NULL;
}

bool options_of_section(struct invocation *section, const struct usage *usage, void *settings,
                        const struct invocation *common, size_t index, bool inherits,
                        bool (*may_have)(const char *name), struct error *error)
{
    *section = (struct invocation){.usage = usage, .settings = settings};
    for (size_t i = 0; inherits && i < common->value_count; i++) {
        struct option_value value = common->values[i];
        value.option = option_find(usage, value.option.spec->name);
        if (value.option.spec)
            option_give(section, value);
    }
    for (size_t i = 0; i < common->section_line_count; i++) {
        const struct section_line *line = &common->section_lines[i];
        if (!applies_to(line, common, index))
            continue;
        struct settings_reader reader = {section, common->file_path,
                                         .line_number = line->line_number, .error = error};
        struct option_value value = {.option = option_find(usage, line->key),
                                     .source = line->variant ? SOURCE_SECTION_OF_VARIANT
                                                             : SOURCE_SECTION};
        bool is_whole_runs = value.option.spec ? !may_have(value.option.spec->name)
                                               : option_find(common->usage, line->key).spec != NULL;
        if (is_whole_runs)
            error_set(error, "%s cannot be set for one %s; move the line above the first section",
                      line->key, section_words[common->sections[index].kind]);
        else if (!value.option.spec)
            refuse_key(usage, line->key, error);
        if (is_whole_runs || !value.option.spec || !give_value(&reader, value, line->raw))
            return error_wrap(error, "%s:%d", common->file_path, line->line_number);
    }
    return options_store_values(section, error);
}

bool options_file_read(struct invocation *invocation, const char *path, struct error *error)
{
    char *text = text_file_read(path, error);
    if (!text)
        return false;
    struct settings_reader reader = {
        .invocation = invocation, .path = path, .rest = text, .error = error};
    int bad_line = ini_parse_stream(next_line, &reader, on_setting, &reader);
    free(text);
    if (invocation->usage->varied_command)
        set_variant_values_aside(invocation);
    if (bad_line == 0 && reader.has_text_after_section)
        return error_set(error,
                         "%s:%d: there is text after the section's ]; give each setting a line of "
                         "its own, or begin a comment with #",
                         path, reader.line_number);
    invocation->file_path = arena_text(&invocation->arena, path);
    if (!invocation->usage->has_named_sections)
        invocation->section_count = invocation->section_line_count = 0;
    if (bad_line == 0)
        return check_section_lines(invocation, error);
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
