// Further ssh logins to a host whose link is down. The first tunnel may be dead, or its TCP may
// have backed off for longer than the agent has left. Several logins to a host may be under way,
// since one that began during a drop backs off too. The first to succeed is announced to the agent.
#pragma once

#include "controller/launch/child.h"
#include "controller/launch/launcher.h"

enum {
    MAX_LOGINS_PER_HOST = 4
};

struct spare_login {
    struct child child;
    unsigned port_number; // among the spare ports
    int64_t started_ns;
    bool is_forwarded;
};

struct spare_tunnels {
    // Set by the caller; the rest starts as 0.
    const struct launcher *launcher;
    const struct host *host;
    struct tunnel first;
    int64_t login_ns; // how long the first login took
    long agent_pid;   // on the host; 0 until the agent has told it
    bool link_is_down;
    int64_t left_ns; // until the agent is lost

    struct spare_login logins[MAX_LOGINS_PER_HOST];
    unsigned login_count;
    unsigned attempts; // since the link last worked
    int64_t last_login_ns;
    struct child tunnel; // the login that was announced last
    int64_t announced_ns;
    bool agent_was_told;
    bool agent_is_gone;
    bool first_has_ended;
    bool ssh_has_ended; // the one that carried the link, and none has replaced it yet
};

// Starts the logins that are due among the hosts of a fleet, a few at a time. True while some are
// under way, whose output spare_tunnels_serve should then read often.
bool spare_tunnels_log_in(struct spare_tunnels *hosts, size_t count);
void spare_tunnels_note_first_ended(struct spare_tunnels *spares);
// Reads what the logins have said, and reaps those that have ended. False once the first ssh has
// ended and a login has found the agent's process gone.
bool spare_tunnels_serve(struct spare_tunnels *spares);
// Ends the logins that are under way, and starts no more.
void spare_tunnels_give_up(struct spare_tunnels *spares);
// Also ends the open tunnel.
void spare_tunnels_close(struct spare_tunnels *spares);
