// The settings.ini of a result folder, with which --config repeats the run.
#pragma once

#include "controller/run/event_settings.h"
#include "journal.pb-c.h"

bool settings_file_write(const Pb__Header *header, const char *folder, struct error *error);
// These two write the events' SQL files that settings.ini refers to into a result folder. The first
// takes the SQL from the run's settings, and the second copies the files from another result
// folder.
bool settings_file_keep_sql(const Pb__Header *header, const struct event_settings *events,
                            const char *folder, struct error *error);
bool settings_file_copy_sql(const Pb__Header *header, const char *from, const char *to,
                            struct error *error);
