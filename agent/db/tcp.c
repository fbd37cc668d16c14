#include "agent/db/tcp.h"

#include "agent/db/connection.h"

#include <netinet/in.h>
#include <netinet/tcp.h>

enum {
    UNANSWERED_TRIES = 2 // a single retransmission may be just one lost packet
};

static struct tcp_info tcp_info_of(int fd)
{
    struct tcp_info info = {0};
    getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof info});
    return info;
}

bool socket_is_unacknowledged(int fd)
{
    struct tcp_info info = tcp_info_of(fd);
    return info.tcpi_retransmits >= UNANSWERED_TRIES || info.tcpi_probes >= UNANSWERED_TRIES;
}

bool db_is_unacknowledged(const struct db *db)
{
    return socket_is_unacknowledged(PQsocket(db->pg));
}

bool db_has_retransmitted(struct db *db)
{
    uint32_t before = db->retransmissions;
    db->retransmissions = tcp_info_of(PQsocket(db->pg)).tcpi_total_retrans;
    return db->retransmissions > before;
}
