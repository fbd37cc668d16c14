// Uses the terminal on standard error as a full screen, and restores it afterwards, even after a
// crash, SIGQUIT, exit() or a second Ctrl-C. A process has one full screen at a time. One thread
// uses it, and every call may block for as long as the terminal does.
#pragma once

#include "controller/live/canvas.h"

struct full_screen;

// Returns NULL unless standard error is the process's controlling terminal and supports moving the
// cursor.
struct full_screen *terminal_open(void);
// Restores the terminal to its normal mode. `terminal` may be NULL.
void terminal_close(struct full_screen *terminal);

// Begins a frame, and sets up `canvas` for the window's current size. It also suspends the process
// if Ctrl-Z was pressed. Returns false, with the terminal restored, while the process is in the
// background or the terminal is gone.
bool terminal_begin_frame(struct full_screen *terminal, struct canvas *canvas);
void terminal_end_frame(struct full_screen *terminal);
