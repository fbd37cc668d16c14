// Short names for the two sides of a comparison.
#include "controller/compare/comparison.h"

#include <stdlib.h>
#include <string.h>

enum {
    LABEL_CHARACTERS = 16,
    KEPT_AT_EACH_END = (LABEL_CHARACTERS - 2) / 2,
};

// How many bytes the first `characters` characters take. The text must be longer than that.
static size_t bytes_of_first(const char *text, size_t characters)
{
    size_t bytes = 0;
    while (text_width(text, bytes + 1) <= characters)
        bytes++;
    return bytes;
}

// Cuts out the middle of a long name, because names often differ only at their start or end.
static const char *shortened(const char *text, struct arena *arena)
{
    size_t width = text_width(text, strlen(text));
    if (width <= LABEL_CHARACTERS)
        return text;
    return arena_format(arena, "%.*s..%s", (int)bytes_of_first(text, KEPT_AT_EACH_END), text,
                        text + bytes_of_first(text, width - KEPT_AT_EACH_END));
}

// The last component of the path, after dropping `cut` components from its end. Empty if there is
// none.
static const char *folder_name(const char *path, int cut, struct arena *arena)
{
    char *full = realpath(path, NULL);
    char *rest = arena_printable(arena, path[0] == '.' && full ? full : path);
    free(full);
    for (char *end = rest + strlen(rest);; cut--) {
        while (end > rest && end[-1] == '/')
            end--;
        *end = '\0';
        while (end > rest && end[-1] != '/')
            end--;
        if (cut == 0)
            return end;
    }
}

void comparison_choose_labels(struct comparison *comparison)
{
    enum {
        CHOICES = 4
    };
    struct arena *arena = &comparison->arena;
    const char *choices[SIDES][CHOICES];
    for (int i = 0; i < SIDES; i++) {
        const struct side *side = &comparison->sides[i];
        const char *label = text_trim(arena_text(arena, side->first->header->label));
        const char *folder = folder_name(side->name, 0, arena);
        choices[i][0] = shortened(label[0] != '\0' ? label : folder, arena);
        choices[i][1] = shortened(folder, arena);
        choices[i][2] = shortened(folder_name(side->name, 1, arena), arena);
        choices[i][3] = shortened(arena_format(arena, "%s (%c)", folder, "AB"[i]), arena);
    }
    size_t choice = 0;
    while (choice + 1 < CHOICES && (strcmp(choices[SIDE_A][choice], choices[SIDE_B][choice]) == 0 ||
                                    !choices[SIDE_A][choice][0] || !choices[SIDE_B][choice][0]))
        choice++;
    for (int i = 0; i < SIDES; i++)
        comparison->sides[i].label = choices[i][choice];
}
