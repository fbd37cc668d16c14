// Whether the settings that a study gives its sessions take effect.
#pragma once

#include "agent/db/task.h"

// Opens two connections of its own: one without the settings, and one with them.
bool settings_check(struct db_task *task, const Pb__Database *database, size_t endpoint);
