#include "controller/capture/groups.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    MOST_GROUPS = 10000
};

static int by_identity(const void *left, const void *right)
{
    const struct capture_group *a = left, *b = right;
    int order = strcmp(a->database, b->database);
    order = order ? order : strcmp(a->role, b->role);
    return order ? order : strcmp(a->settings, b->settings);
}

struct capture_group *groups_find(struct capture *capture, const char *database, const char *role,
                                  const char *settings)
{
    struct capture_group wanted = {database, role, .settings = settings};
    struct capture_group **known = tfind(&wanted, &capture->groups, by_identity);
    if (known || capture->group_count == MOST_GROUPS ||
        strlen(database) + strlen(role) + strlen(settings) > 2000)
        return known ? *known : NULL;
    struct arena *arena = &capture->arena;
    wanted = (struct capture_group){arena_text(arena, database), arena_text(arena, role),
                                    .settings = arena_text(arena, settings)};
    capture->group_count++;
    return *(struct capture_group **)memory_check(
        tsearch(arena_copy(arena, &wanted, sizeof wanted), &capture->groups, by_identity));
}

struct capture_group *groups_apply_settings(struct capture *capture, struct capture_group *group,
                                            const char *changes)
{
    for (const char *end; group && (end = strchr(changes, '\n')); changes = end + 1) {
        size_t name_length = strcspn(changes, "=") + 1;
        bool is_added = changes + name_length == end;
        struct text lines = {0};
        text_add_bytes(&lines, "", 0);
        for (const char *line = *changes == '=' ? "" : group->settings;;
             line = strchr(line, '\n') + 1) {
            int order = *line ? strncasecmp(line, changes, name_length) : 1;
            if (order >= 0 && !is_added)
                text_add_bytes(&lines, changes, (size_t)(end - changes) + 1);
            is_added |= order >= 0;
            if (!*line)
                break;
            text_add_bytes(&lines, line, order == 0 ? 0 : strcspn(line, "\n") + 1);
        }
        group = groups_find(capture, group->database, group->role, lines.bytes);
        free(lines.bytes);
    }
    return group;
}
