#include "controller/fleet/authority.h"

#include <mbedtls/ecp.h>
#include <mbedtls/error.h>
#include <mbedtls/pk.h>
#include <mbedtls/version.h>
#include <mbedtls/x509_crt.h>
#include <string.h>
#include <sys/random.h>

#define AUTHORITY_SUBJECT "CN=orderstorm fleet"
// The certificates are valid at any date, so that a machine with a wrong clock can still connect.
#define NOT_BEFORE "19600101000000"
#define NOT_AFTER "99991231235959"

static int fill_randomly(void *unused, unsigned char *bytes, size_t count)
{
    (void)unused;
    return getrandom(bytes, count, 0) == (ssize_t)count ? 0 : MBEDTLS_ERR_ECP_RANDOM_FAILED;
}

static int make_key(mbedtls_pk_context *key)
{
    int status = mbedtls_pk_setup(key, mbedtls_pk_info_from_type(MBEDTLS_PK_ECKEY));
    return status ? status
                  : mbedtls_ecp_gen_key(MBEDTLS_ECP_DP_SECP256R1, mbedtls_pk_ec(*key),
                                        fill_randomly, NULL);
}

static int set_serial(mbedtls_x509write_cert *certificate, unsigned char serial)
{
#if MBEDTLS_VERSION_NUMBER >= 0x03040000
    return mbedtls_x509write_crt_set_serial_raw(certificate, &serial, 1);
#else
    mbedtls_mpi number;
    mbedtls_mpi_init(&number);
    int status = mbedtls_mpi_lset(&number, serial);
    if (!status)
        status = mbedtls_x509write_crt_set_serial(certificate, &number);
    mbedtls_mpi_free(&number);
    return status;
#endif
}

static int certify(mbedtls_pk_context *authority_key, mbedtls_pk_context *key, const char *subject,
                   unsigned char serial, char pem[PEM_BYTES])
{
    mbedtls_x509write_cert certificate;
    mbedtls_x509write_crt_init(&certificate);
    mbedtls_x509write_crt_set_md_alg(&certificate, MBEDTLS_MD_SHA256);
    mbedtls_x509write_crt_set_subject_key(&certificate, key);
    mbedtls_x509write_crt_set_issuer_key(&certificate, authority_key);
    int status = set_serial(&certificate, serial);
    if (!status)
        status = mbedtls_x509write_crt_set_subject_name(&certificate, subject);
    if (!status)
        status = mbedtls_x509write_crt_set_issuer_name(&certificate, AUTHORITY_SUBJECT);
    if (!status)
        status = mbedtls_x509write_crt_set_validity(&certificate, NOT_BEFORE, NOT_AFTER);
    if (!status)
        status =
            mbedtls_x509write_crt_set_basic_constraints(&certificate, key == authority_key, -1);
    if (!status)
        status = mbedtls_x509write_crt_pem(&certificate, (unsigned char *)pem, PEM_BYTES,
                                           fill_randomly, NULL);
    mbedtls_x509write_crt_free(&certificate);
    return status;
}

static int issue(mbedtls_pk_context *authority_key, const char *subject, unsigned char serial,
                 struct credentials *credentials)
{
    mbedtls_pk_context key;
    mbedtls_pk_init(&key);
    int status = make_key(&key);
    if (!status)
        status = certify(authority_key, &key, subject, serial, credentials->certificate);
    if (!status)
        status = mbedtls_pk_write_key_pem(&key, (unsigned char *)credentials->key, PEM_BYTES);
    mbedtls_pk_free(&key);
    return status;
}

bool authority_issue(struct credentials *controller, struct credentials *agent, struct error *error)
{
    mbedtls_pk_context key;
    mbedtls_pk_init(&key);
    int status = make_key(&key);
    if (!status)
        status = certify(&key, &key, AUTHORITY_SUBJECT, 1, controller->authority);
    if (!status)
        status = issue(&key, "CN=" CONTROLLER_CERTIFICATE_NAME, 2, controller);
    if (!status)
        status = issue(&key, "CN=agent.orderstorm", 3, agent);
    mbedtls_pk_free(&key);
    if (!status) {
        memcpy(agent->authority, controller->authority, PEM_BYTES);
        return true;
    }
    char cause[200];
    mbedtls_strerror(status, cause, sizeof cause);
    return error_set(error, "cannot make credentials: %s", cause);
}
