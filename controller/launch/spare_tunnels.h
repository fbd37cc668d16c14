// Opens replacement ssh tunnels to a host whose link is down. The first tunnel may be dead, or its
// TCP retransmissions may have backed off for longer than the agent will wait. Several ssh logins
// to one host may be in progress at once, because a login that began during the network failure
// backs off too. The first one that succeeds is announced to the agent.
#pragma once

#include "controller/launch/child.h"
#include "controller/launch/launcher.h"

enum {
    MAX_LOGINS_PER_HOST = 4
};

struct spare_login {
    struct child child;
    unsigned port_number; // which of the SPARE_TUNNEL_PORTS it forwards
    int64_t started_ns;
    bool is_forwarded;
};

struct spare_tunnels {
    // The caller sets these fields. The rest start as 0.
    const struct launcher *launcher;
    const struct host *host;
    struct tunnel first;
    int64_t login_ns; // how long the first login took
    long agent_pid;   // the agent's process ID on the host; 0 until the agent has printed it
    bool link_is_down;
    int64_t left_ns; // the time that remains until the agent is declared lost

    struct spare_login logins[MAX_LOGINS_PER_HOST];
    unsigned login_count;
    unsigned attempts; // the logins started since the link last worked
    int64_t last_login_ns;
    struct child tunnel; // the ssh process whose tunnel was last announced to the agent
    int64_t announced_ns;
    bool agent_was_told;
    bool agent_is_gone;
    bool first_has_ended;
    bool ssh_has_ended; // the ssh that carried the link has ended, and none has replaced it yet
};

// Starts the logins that are due for any of the fleet's hosts, a few at a time. Returns true while
// some are in progress; call spare_tunnels_serve often during that time.
bool spare_tunnels_log_in(struct spare_tunnels *hosts, size_t count);
void spare_tunnels_note_first_ended(struct spare_tunnels *spares);
// Reads the logins' output, and reaps those that have ended. Returns false once the agent is known
// to be gone: the first ssh has ended, and a later login did not find the agent's process.
bool spare_tunnels_serve(struct spare_tunnels *spares);
// Ends the logins that are under way, and starts no more.
void spare_tunnels_give_up(struct spare_tunnels *spares);
// Does what spare_tunnels_give_up does, and also closes the replacement tunnel if one is open.
void spare_tunnels_close(struct spare_tunnels *spares);
