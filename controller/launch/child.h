// A child process of the launch, and the pipes to it. Reading and writing the pipes never blocks.
#pragma once

#include "common/base/error.h"
#include "common/base/text.h"
#include "controller/launch/control_socket.h"

#include <poll.h>
#include <sys/types.h>

enum {
    CHILD_POLL_FDS = 2,
    CHILD_LINE_BYTES = 700,
};

// The process is a launcher such as ssh, or a local agent. Initialise the struct with {0}.
struct child {
    pid_t pid;       // 0 unless the process is running
    int wait_status; // valid once the process has been reaped
    int input_fd;
    int output_fd; // standard output and error together
    const char *unsent;
    size_t unsent_bytes;
    char line[CHILD_LINE_BYTES];
    size_t line_bytes;
    // Set if the process is an ssh with a control socket, which is removed when it ends.
    struct control_socket *control_socket;
};

bool child_open(struct child *child, const char *const *argv, struct error *error);
// Queues bytes for the child's standard input, in place of any that are still unsent. They must
// stay valid until they have been sent.
void child_feed(struct child *child, const void *bytes, size_t count);
void child_poll_fds(const struct child *child, struct pollfd fds[CHILD_POLL_FDS]);
// Writes and reads as much as the pipes allow without blocking, and passes each complete line of
// output to `on_line`.
void child_pump(struct child *child, void (*on_line)(void *context, char *line), void *context);
// If the child has ended, this reaps it, passes its last lines to `on_line`, describes how it ended
// in `ending`, and returns true.
bool child_reap(struct child *child, void (*on_line)(void *context, char *line), void *context,
                struct short_text *ending);
// Wakes a local agent by writing a newline to its standard input. It does nothing if the pipe is
// full.
void child_ring(struct child *child);
void child_close_input(struct child *child);
void child_remove_control_socket(struct child *child);
// Asks the child's process group to end, and kills it at the deadline.
void child_terminate(struct child *child, int64_t deadline_ns);
// Ends the child's process group if it still runs.
void child_kill(struct child *child);
