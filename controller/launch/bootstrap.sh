# shellcheck shell=sh
# What a host's sh needs in order to start an agent; bootstrap.c adds the calls. The script, the
# archive and the credentials share standard input, and a shell may read ahead, so the controller
# sends nothing more until a line that starts with "orderstorm:" asks for it.

fail() {
    echo "$*" >&2
    exit 1
}

# check_machine 'SYSTEM ARCHITECTURE'
check_machine() {
    [ "$(uname -sm)" = "$1" ] ||
        fail "this host is $(uname -sm) and the controller is $1;" \
            "install the agent here and name it with --agent-path"
}

# has_room BYTES: false only if df says so. Quotas show when a write fails.
has_room() {
    df -Pk "$cache" 2>/dev/null |
        awk -v bytes="$1" 'NR == 2 && $2 > 0 && $4 * 1024 < bytes { print "full" }' 2>/dev/null |
        { ! read -r _; }
}

# Tells the controller each second how much of the archive is here. The controller cannot know
# that itself, since ssh and TCP hold megabytes on the way.
report_arrivals() {
    while sleep 1 >/dev/null && arrived=$(wc -c <.archive); do
        echo "orderstorm:arrived $arrived" || return
    done
}

# Reads the whole archive, even if it cannot be stored, since more input follows it.
receive() {
    echo orderstorm:send
    read -r bytes || return
    head -c "$bytes" | {
        cat >.archive && exit
        while [ "$(head -c 32768 | wc -c)" -gt 0 ]; do echo orderstorm:discarding; done
        exit 1
    }
}

# take BYTES NAME: the next file of the unpacked archive. Some versions of head would read beyond it.
take() {
    dd bs=65536 count="$1" iflag=count_bytes,fullblock of="$2" 2>/dev/null
}

# matches_checksums FOLDER
matches_checksums() {
    [ -s "$1/.checksums" ] && (cd "$1" && sha256sum -c .checksums) >/dev/null 2>&1
}

# Hosts may share a home folder, so files appear whole. ln replaces none: over NFS, that would take
# the file from under an agent that has it mapped. Only a damaged file is replaced.
publish() {
    ln ./* "$cache" 2>/dev/null || while read -r checksum name; do
        [ -x "$cache/$name" ] && [ "$(sha256sum <"$cache/$name")" = "$checksum  -" ] ||
            mv -f "$name" "$cache/$name" || return
    done <.checksums || return
    mv -f .checksums "$cache/.checksums"
}

# Receives the files in a folder beside $cache, checks them and moves them in. On a noexec file
# system, no file passes -x.
fetch() (
    part=$(mktemp -d "$parent/.part.XXXXXX") || exit
    reporter=
    trap 'kill $reporter 2>/dev/null; cd /; rm -rf "$part"' EXIT
    trap 'exit 1' HUP PIPE TERM
    cd "$part" && true >.archive && chmod 700 .archive && [ -x .archive ] || exit
    report_arrivals 2>/dev/null &
    reporter=$!
    receive && gzip -dc <.archive | { split_files && cat >.checksums; } &&
        matches_checksums . && chmod 700 ./* && publish
)

# Hashing the files costs more than the login, so it is done again only when the folder has changed
# since the list of checksums was last touched.
fetch_unless_intact() {
    [ -x "$cache/orderstorm-agent" ] &&
        changed=$(find "$cache" -newer "$cache/.checksums" -o -size 0 2>/dev/null) &&
        [ -z "$changed" ] && return
    if [ ! -x "$cache/orderstorm-agent" ] || ! matches_checksums "$cache"; then
        command -v gzip >/dev/null || fail "this host lacks gzip; install it, or use --agent-path"
        fetch || return
    fi
    touch "$cache/.checksums" 2>/dev/null || true
}

make_folder() {
    [ -d "$1" ] || mkdir -p "$1" 2>/dev/null
}

# fill_cache FINGERPRINT BYTES: sets $cache to a folder that no other user can write, and that holds
# the files. A folder that is too small is not filled to the brim first.
fill_cache() {
    umask 077
    usual=${XDG_CACHE_HOME:-$HOME/.cache}/orderstorm
    temporary=${TMPDIR:-/tmp}/orderstorm-$(id -u)
    for parent in "$usual" "$temporary"; do
        case $parent in /*) ;; *) parent=$PWD/$parent ;; esac
        cache=$parent/$1
        # shellcheck disable=SC3067 # dash, bash and busybox all have -O
        make_folder "$parent" && [ ! -L "$parent" ] && [ -O "$parent" ] && make_folder "$cache" &&
            { [ -e "$cache/orderstorm-agent" ] || has_room "$2"; } && fetch_unless_intact && return
    done
    fail "$usual and $temporary are each full, noexec or not yours to write;" \
        "make room, set XDG_CACHE_HOME here, or use --agent-path"
}

# The libraries that are sent may be unable to load this host's NSS modules, and look for CAs where
# the controller's system keeps them. So they are told what this host's own tools know.
describe_host() {
    user=$(id -un 2>/dev/null) && export PGUSER="${PGUSER:-$user}"
    export PGPASSFILE="${PGPASSFILE:-$HOME/.pgpass}" # libpq before 15 asks NSS for the home folder
    for authorities in /etc/ssl/certs/ca-certificates.crt /etc/pki/tls/certs/ca-bundle.crt \
        /etc/ssl/ca-bundle.pem /etc/ssl/cert.pem; do
        [ -r "$authorities" ] && export SSL_CERT_FILE="${SSL_CERT_FILE:-$authorities}"
    done
}

# check_installed PATH
check_installed() {
    found=$(command -v "$1") && [ -x "$found" ] && return
    fail "$1 is not a program on this host; install it, or drop --agent-path to have it sent"
}
