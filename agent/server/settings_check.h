// Verifies that the session settings of a study's variant really take effect on the server.
#pragma once

#include "agent/db/task.h"

// Opens two connections of its own: one without the settings, and one with them.
bool settings_check(struct db_task *task, const Pb__Database *database, size_t endpoint);
