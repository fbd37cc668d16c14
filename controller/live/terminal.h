// The terminal on standard error as a full screen, and its way back to normal: also after a
// crash, SIGQUIT, exit() or a second Ctrl-C. A process has one at a time. One thread uses it, and
// every call may block for as long as the terminal does.
#pragma once

#include "controller/live/canvas.h"

struct full_screen;

// NULL unless standard error is our controlling terminal and can address its cursor.
struct full_screen *terminal_open(void);
// Restores the terminal. NULL is fine.
void terminal_close(struct full_screen *terminal);

// Obeys Ctrl-Z and follows the window's size. False, with the terminal restored, while the
// process is in the background or the terminal is gone.
bool terminal_begin_frame(struct full_screen *terminal, struct canvas *canvas);
void terminal_end_frame(struct full_screen *terminal);
