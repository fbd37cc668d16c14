// Sorts a log's sessions into groups by their database, role and settings.
#pragma once

#include "controller/capture/capture.h"

// Finds or adds the group. Returns NULL if it is new and there are too many.
struct capture_group *groups_find(struct capture *capture, const char *database, const char *role,
                                  const char *settings);
// Returns the group that a session of `group` belongs to after `changes`, which are the wording of
// a STATEMENT_SETTING. It is NULL if `group` is, or if there are too many groups.
struct capture_group *groups_apply_settings(struct capture *capture, struct capture_group *group,
                                            const char *changes);
