// Ctrl-C, SIGTERM and SIGHUP. The first asks the program to wind down; a second SIGINT or SIGTERM
// runs the clean-ups and exits with 130 at once. SIGPIPE and SIGXFSZ are ignored.
#pragma once

#include <stdbool.h>

// Call first in main: it blocks these signals for every thread that starts later.
void interrupt_watch(void);

bool interrupt_requested(void);
// Becomes readable with the first signal and stays so. Poll it; never read it.
int interrupt_fd(void);

// An action to run when a second signal makes the program exit at once. These run on the signal
// thread, newest first, while the other threads keep running. The struct must stay valid until
// interrupt_remove_cleanup returns.
struct interrupt_cleanup {
    void (*run)(void *context);
    void *context;
    struct interrupt_cleanup *older;
};

void interrupt_add_cleanup(struct interrupt_cleanup *cleanup);
void interrupt_remove_cleanup(struct interrupt_cleanup *cleanup);
