#include "controller/run/tags.h"

#include "common/base/message.h"

#include <string.h>

enum {
    MAX_TAGS = 32,
    MAX_TAG_KEY_BYTES = 64,
    MAX_TAG_VALUE_BYTES = 256,
};

// Splits KEY=VALUE, and trims the white space around both parts. It returns NULL if the text has no
// equals sign.
static Pb__Setting *split_tag(const char *text, struct arena *arena)
{
    char *key = arena_text(arena, text), *equals = strchr(key, '=');
    if (!equals)
        return NULL;
    *equals = '\0';
    Pb__Setting *tag = message_new(arena, &pb__setting__descriptor);
    tag->name = text_trim(key);
    tag->value = text_trim(equals + 1);
    return tag;
}

static bool check_tag(const struct option_list *tags, size_t index, struct arena *arena,
                      struct error *error)
{
    static const char key_characters[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.";
    const Pb__Setting *tag = split_tag(tags->items[index], arena);
    if (!tag || !tag->name[0])
        return error_set(error, "\"%.80s\" is not KEY=VALUE, such as commit=4f2a9c1",
                         tags->items[index]);
    if (tag->name[strspn(tag->name, key_characters)] || strlen(tag->name) > MAX_TAG_KEY_BYTES)
        return error_set(error,
                         "\"%.80s\" cannot be a key; use up to %d ASCII letters, digits, "
                         "underscores, hyphens and dots",
                         tag->name, MAX_TAG_KEY_BYTES);
    if (strlen(tag->value) > MAX_TAG_VALUE_BYTES)
        return error_set(error, "the value of %s has %zu bytes; shorten it to %d", tag->name,
                         strlen(tag->value), MAX_TAG_VALUE_BYTES);
    if (strcmp(tag->value, text_make_printable(arena_text(arena, tag->value), false)) != 0)
        return error_set(error,
                         "the value of %s has a line break, a control character or invalid "
                         "UTF-8; give one line of text",
                         tag->name);
    for (size_t earlier = 0; earlier < index; earlier++)
        if (strcmp(split_tag(tags->items[earlier], arena)->name, tag->name) == 0)
            return error_set(error, "%s is given twice; give each key one value", tag->name);
    return true;
}

bool tags_check(const struct option_list *tags, struct error *error)
{
    if (tags->count > MAX_TAGS)
        return error_set(error, "--tag is given %zu times; give at most %d tags", tags->count,
                         MAX_TAGS);
    struct arena arena = {0};
    bool valid = true;
    for (size_t i = 0; valid && i < tags->count; i++)
        valid = check_tag(tags, i, &arena, error);
    arena_clear(&arena);
    return valid || error_wrap(error, "--tag");
}

void tags_record(const struct option_list *tags, Pb__Header *header, struct arena *arena)
{
    header->n_tags = tags->count;
    header->tags = arena_new(arena, tags->count, sizeof(Pb__Setting *));
    for (size_t i = 0; i < tags->count; i++)
        header->tags[i] = split_tag(tags->items[i], arena);
}
