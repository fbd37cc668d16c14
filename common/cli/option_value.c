#include "common/cli/option_value.h"

#include "common/base/clock.h"
#include "common/base/parse.h"
#include "common/base/text.h"

#include <stdlib.h>
#include <string.h>

const struct option_spec config_option = {
    .name = "config",
    .kind = OPTION_TEXT,
    .value_name = "FILE",
    .help = "read options from an INI file; the command line overrides it",
};

bool option_next(const struct usage *usage, struct option_cursor *cursor)
{
    const struct option_spec *spec = cursor->binding ? cursor->option.spec + 1 : NULL;
    while (!spec || !spec->name) {
        cursor->binding = cursor->binding ? cursor->binding + 1 : usage->bindings;
        if (!cursor->binding || !cursor->binding->group)
            return false;
        spec = cursor->binding->group->specs;
    }
    cursor->option = (struct bound_option){spec, cursor->binding->offset + spec->offset};
    return true;
}

struct bound_option option_find(const struct usage *usage, const char *name)
{
    for (struct option_cursor at = {0}; option_next(usage, &at);) {
        if (words_match(name, at.option.spec->name))
            return at.option;
    }
    return (struct bound_option){0};
}

const char *option_suggest(const struct usage *usage, const char *name)
{
    struct suggestion suggestion = {.typed = name};
    for (struct option_cursor at = {0}; option_next(usage, &at);)
        suggestion_offer(&suggestion, at.option.spec->name);
    return suggestion.best;
}

void option_give(struct invocation *invocation, struct option_value value)
{
    value.text = arena_text(&invocation->arena, value.text);
    value.place = arena_text(&invocation->arena, value.place);
    size_t count = invocation->value_count;
    if ((count & (count - 1)) == 0) // the room doubles at each power of two
        invocation->values = memory_resize(invocation->values, 2 * count + 1, sizeof value);
    invocation->values[invocation->value_count++] = value;
}

void option_list_add(struct option_list *list, const char *item, struct arena *arena)
{
    bool full = (list->count & (list->count - 1)) == 0; // the capacity is a power of two
    if (full) {
        const char **items = arena_new(arena, 2 * list->count + 1, sizeof *items);
        for (size_t i = 0; i < list->count; i++)
            items[i] = list->items[i];
        list->items = items;
    }
    list->items[list->count++] = item;
}

static struct short_text bound_text(const struct option_spec *spec, double bound)
{
    if (spec->kind == OPTION_TIME)
        return text_duration((int64_t)(bound * 1e9 + 0.5));
    struct short_text result;
    snprintf(result.text, sizeof result.text, "%.15g%s", bound,
             spec->kind == OPTION_PERCENT ? "%" : "");
    return result;
}

static bool check_bounds(const struct option_spec *spec, const char *text, double value,
                         struct error *error)
{
    if (value < spec->min)
        return error_set(error, "%s is too small; give at least %s", text,
                         bound_text(spec, spec->min).text);
    if (spec->max > 0 && value > spec->max)
        return error_set(error, "%s is too large; give at most %s", text,
                         bound_text(spec, spec->max).text);
    return true;
}

static bool parse_flag(const char *text, bool *flag, struct error *error)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on", "0", "1"};
    for (size_t i = 0; i < ARRAY_LENGTH(words); i++) {
        if (words_match(text, words[i])) {
            *flag = i % 2 == 1;
            return true;
        }
    }
    return error_set(error, "\"%s\" is neither true nor false; write one of those", text);
}

static bool parse_percent(const char *text, double *percent, struct error *error)
{
    char *number = text_format("%.*s", (int)strcspn(text, " %"), text);
    const char *sign = text + strlen(number) + strspn(text + strlen(number), " ");
    bool valid = parse_number(number, percent, error);
    if (valid && strcmp(sign, "%") != 0 && (sign[0] || *percent != 0))
        valid = error_set(error, "\"%s\" is not a percentage; did you mean %g%%?", text,
                          *percent < 1 ? *percent * 100 : *percent);
    free(number);
    return valid;
}

static bool parse_choice(const char *const *choices, const char *text, int *index,
                         struct error *error)
{
    struct text list = {0};
    for (*index = 0; choices[*index] && !words_match(text, choices[*index]); ++*index) {
        const char *separator = *index == 0 ? "" : choices[*index + 1] ? ", " : " or ";
        text_add(&list, "%s%s", separator, choices[*index]);
    }
    bool found = choices[*index] != NULL;
    if (!found)
        error_set(error, "\"%s\" is not a choice; write %s", text, list.bytes);
    free(list.bytes);
    return found;
}

bool option_store(struct invocation *invocation, struct bound_option option, const char *text,
                  struct error *error)
{
    const struct option_spec *spec = option.spec;
    void *setting = (char *)invocation->settings + option.offset;
    switch (spec->kind) {
    case OPTION_FLAG:
        return parse_flag(text, setting, error);
    case OPTION_COUNT:
        return parse_count(text, setting, error) &&
               check_bounds(spec, text, (double)*(uint64_t *)setting, error);
    case OPTION_NUMBER:
        return parse_number(text, setting, error) &&
               check_bounds(spec, text, *(double *)setting, error);
    case OPTION_PERCENT:
        return parse_percent(text, setting, error) &&
               check_bounds(spec, text, *(double *)setting, error);
    case OPTION_TIME:
        return parse_time(text, setting, error) &&
               check_bounds(spec, text, clock_seconds(*(int64_t *)setting), error);
    case OPTION_CHOICE:
        return parse_choice(spec->choices, text, setting, error);
    case OPTION_TEXT:
    case OPTION_LIST:
        break;
    }
    // An empty value is most likely an unset shell variable. Refuse it, so that it does not select
    // some default database or folder.
    if (!text[0])
        return error_set(error, "the value is empty; give one, or leave the option out");
    if (spec->kind == OPTION_LIST)
        option_list_add(setting, text, &invocation->arena);
    else
        *(const char **)setting = text;
    return true;
}

const char *option_value_name(const struct option_spec *spec)
{
    if (spec->value_name)
        return spec->value_name;
    if (spec->kind == OPTION_PERCENT)
        return "P%";
    return spec->kind == OPTION_COUNT ? "N" : spec->kind == OPTION_TIME ? "T" : "VALUE";
}
