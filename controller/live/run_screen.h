// A run's progress for a person: a display_source whose state is a struct run_progress.
#pragma once

#include "common/base/text.h"
#include "controller/live/canvas.h"

void run_screen_draw(const void *state, struct canvas *canvas);
void run_screen_describe(const void *state, struct text *line);
