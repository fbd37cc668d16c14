// A load's progress for a person: a display_source whose state is a struct load_progress.
#pragma once

#include "common/base/text.h"
#include "controller/live/canvas.h"

void load_screen_draw(const void *state, struct canvas *canvas);
void load_screen_describe(const void *state, struct text *line);
// The line for a stage that has just ended.
void load_screen_describe_end(const void *state, struct text *line);
