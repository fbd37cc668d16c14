#include "controller/capture/custom_settings.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char *first_name(const struct statement *statement, const char *value)
{
    return statement->first_setting ? statement->first_setting : value;
}

// Returns the index of the stored setting that `statement` sets again, or `settings->count` if
// there is none.
static size_t find_setting(const struct custom_settings *settings,
                           const struct statement *statement, const char *value)
{
    size_t place = 0;
    for (; place < settings->count; place++) {
        const struct custom_setting *stored = &settings->items[place];
        if (stored->statement->custom_settings == statement->custom_settings &&
            !strcasecmp(first_name(stored->statement, stored->value.bytes),
                        first_name(statement, value)))
            break;
    }
    return place;
}

bool custom_settings_has(const struct custom_settings *settings, const struct statement *statement,
                         const char *value)
{
    return find_setting(settings, statement, value) < settings->count;
}

void custom_settings_put(struct custom_settings *settings, const struct statement *statement,
                         const char *value, size_t value_bytes)
{
    size_t place = find_setting(settings, statement, value);
    if (place == settings->count) {
        settings->items =
            memory_resize(settings->items, ++settings->count, sizeof *settings->items);
        settings->items[place] = (struct custom_setting){0};
        settings->bytes += sizeof *settings->items;
    }
    // The latest statement goes last, because an earlier one may make this setting among others.
    struct text stored = settings->items[place].value;
    memmove(&settings->items[place], &settings->items[place + 1],
            (settings->count - place - 1) * sizeof *settings->items);
    settings->bytes += value_bytes - stored.length;
    stored.length = 0;
    text_add_bytes(&stored, value_bytes > 0 ? value : "", value_bytes);
    settings->items[settings->count - 1] = (struct custom_setting){statement, stored};
}

void custom_settings_add_transaction(const struct custom_settings *settings,
                                     struct capture *capture, struct capture_group *group,
                                     const struct executed *executed, size_t count,
                                     const char *values, size_t values_end)
{
    if (settings->count == 0) {
        capture_add_transaction(capture, group, executed, count, values, values_end);
        return;
    }
    size_t all = settings->count + count;
    if (all > LONGEST_TRANSACTION_STATEMENTS) {
        capture_omit(capture, OMITTED_LONG, (struct capture_count){1, count});
        return;
    }
    struct executed *joined = memory_new(all, sizeof *joined);
    struct text joined_values = {0};
    for (size_t i = 0; i < settings->count; i++) {
        const struct custom_setting *setting = &settings->items[i];
        joined[i] = (struct executed){setting->statement, .values_start = joined_values.length};
        text_add_bytes(&joined_values, setting->value.bytes, setting->value.length);
    }
    size_t start = executed->values_start;
    for (size_t i = 0; i < count; i++) {
        joined[settings->count + i] = executed[i];
        joined[settings->count + i].values_start =
            executed[i].values_start - start + joined_values.length;
    }
    if (values_end > start)
        text_add_bytes(&joined_values, values + start, values_end - start);
    capture->statements += settings->count;
    capture_add_transaction(capture, group, joined, all, joined_values.bytes, joined_values.length);
    free(joined_values.bytes);
    free(joined);
}

void custom_settings_clear(struct custom_settings *settings)
{
    for (size_t i = 0; i < settings->count; i++)
        free(settings->items[i].value.bytes);
    free(settings->items);
    *settings = (struct custom_settings){0};
}
