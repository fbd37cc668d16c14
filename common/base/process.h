// This process's use of the machine, and the children that it starts.
#pragma once

#include "common/base/error.h"

#include <stdint.h>
#include <sys/types.h>

// Opens /dev/null in place of any standard stream that is closed. Otherwise a file or socket could
// get that descriptor, and our messages would be written into it. Call this first in main.
void process_fill_standard_streams(void);

double process_cpu_s(void); // user plus system, all threads
uint64_t process_peak_rss_bytes(void);
// The folder of the running program. The caller frees it.
char *process_program_folder(void);
// The first executable called `name` on PATH, or NULL. The caller frees it.
char *process_find_on_path(const char *name);
// Makes a private folder in `parent`. `name` must end in XXXXXX, which is replaced as mkdtemp does.
// Returns its path, which the caller frees, or NULL on failure.
char *process_make_temporary_folder(const char *parent, const char *name, struct error *error);

// A child starts in a process group of its own, so Ctrl-C reaches only us, with default signal
// handling and no descriptors but its standard three.
struct child_plan {
    const char *const *argv; // argv[0] is a path or is looked up on PATH
    int input_fd;            // for each of the three descriptors, 0 means /dev/null
    int output_fd;
    int error_fd;
    int parent_death_signal; // sent to the child when the starting thread ends; 0 for none
    const char *folder;      // its working directory; NULL keeps ours
    bool switch_user;        // run as uid and gid below
    uid_t uid;
    gid_t gid;
};

bool child_start(const struct child_plan *plan, pid_t *pid, struct error *error);
// Runs `text` in a shell. The text is passed on the shell's standard input, because any user can
// see a process's arguments. The shell is ended when we exit.
bool child_start_shell(const char *text, int output_fd, int error_fd, pid_t *pid,
                       struct error *error);
// Reaps the child and gives waitpid's status; false if it still runs at the deadline.
bool child_wait(pid_t pid, int64_t deadline_ns, int *wait_status);
// Sends `signal_number`, waits until the deadline, then kills the child's group and reaps it.
void child_stop(pid_t pid, int signal_number, int64_t deadline_ns);
