"""world.hosts: hard-wired names, over HTTP and HTTPS."""

import subprocess

import pytest
from conftest import PYTHON, REAL_FILES, need
from program.https_clients import LOST_REPLY, POST, SCRIPTS, WORLD

READS_TO_THE_END = [PYTHON, "-c", """
import socket, ssl
context = ssl.create_default_context()
context.options &= ~ssl.OP_IGNORE_UNEXPECTED_EOF
plain = socket.create_connection(("jobs.example.test", 8443))
secure = context.wrap_socket(plain, server_hostname="jobs.example.test", suppress_ragged_eofs=False)
secure.sendall(b"POST /jobs HTTP/1.1\\r\\nHost: x\\r\\nConnection: close\\r\\n\\r\\n")
assert secure.makefile().read().endswith("job 7"), "cut politely"
"""]


@pytest.mark.slow
@pytest.mark.parametrize("runtime", SCRIPTS)
def test_a_blind_retry_is_caught(misfire, runtime, node):
    result = misfire.run(SCRIPTS[runtime], world=WORLD, faults=[LOST_REPLY])
    assert result.status == 1 and result.broken == {"at_most_once"}, result


def test_tls_changes_no_trace_hash(misfire):
    script = SCRIPTS["curl"][2]
    hashes = {misfire.run(client, world=WORLD, faults=[LOST_REPLY]).report["trace_hash"]
              for client in (script, script.replace("https:", "http:"),
                             script.replace("https://jobs.example.test", "$MISFIRE_HTTP_URL"))}
    assert len(hashes) == 1


@pytest.mark.slow
def test_a_warm_search_gives_the_cold_report_and_tries_the_faults_of_tls(misfire):
    scenario = misfire.scenario(client=SCRIPTS["ssl"], world=WORLD)
    warm, cold = (misfire("check", scenario, "--faults", "lose_reply,stall_handshake", *flag)
                  for flag in ([], ["--cold"]))
    assert warm.essence == cold.essence
    assert "stall_handshake" in warm.report["scenarios"][0]["coverage"]["grid"]["http.start"]


def test_a_client_with_no_timeout_hangs_in_a_stalled_handshake(misfire):
    fault = {"on": "http.start", "fault": "stall_handshake"}
    result = misfire.run(READS_TO_THE_END, world=WORLD, faults=[fault])
    assert "waiting for the TLS handshake with http" in result.finding("bounded_time")["message"]
    retried = misfire.run(SCRIPTS["curl"], world=WORLD, faults=[fault], expect={"succeeds": True})
    assert retried.status == 0 and retried.report["simulated_seconds"] >= 10, retried
    plain = misfire.run(POST.replace("https:", "http:"), world=WORLD, faults=[fault])
    assert plain.status == 3 and "never fired" in plain.out, plain


@pytest.mark.parametrize("close, error", [("fin", "*cut politely"), ("no_close_notify", "*EOF*")])
def test_a_close_may_leave_out_close_notify(misfire, close, error):
    result = misfire.run(READS_TO_THE_END, world=WORLD, expect={"error": error},
                         faults=[{"on": "http.start", "fault": "cut", "close": close}])
    assert result.status == 0, result


def test_a_name_can_lead_to_a_provider_on_a_unix_socket(misfire):
    result = misfire.run([need("docker"), "-H", "tcp://Engine.example.test:2375", "ps", "-q"],
                         world={"hosts": {"ENGINE.example.test.": "docker"}})
    assert result.status == 0, result


def test_a_name_that_is_not_mapped_stays_refused(misfire):
    result = misfire.run(f"{POST} && ! {POST.replace('jobs.ex', 'other.ex')}", world=WORLD)
    assert result.status == 0 and "world.hosts leads a name to a fake" in result.out, result


def test_the_authority_is_new_each_time_and_gone_afterwards(misfire):
    for name in ("first", "second"):
        misfire.run(f"{POST}; cp $SSL_CERT_FILE {name}; echo $SSL_CERT_FILE > where; "
                    "! grep -rlE 'BEGIN (EC )?PRIVATE KEY' $(dirname $SSL_CERT_FILE) > keys",
                    REAL_FILES, world=WORLD)
    first, second, where, keys = ((misfire.folder / name).read_text()
                                  for name in ("first", "second", "where", "keys"))
    assert first.count("BEGIN CERTIFICATE") == 1 and first != second and not keys
    assert subprocess.run(["test", "-e", where.strip()]).returncode == 1


def test_a_client_that_trusts_only_its_own_authorities_is_told(misfire):
    result = misfire.run([PYTHON, "-c", """
import socket, ssl
ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).wrap_socket(
    socket.create_connection(("jobs.example.test", 443)), server_hostname="jobs.example.test")
"""], world=WORLD)
    assert result.status == 3 and "TLS handshake with http failed" in result.out, result
    assert "authorities of its own" in result.out


@pytest.mark.parametrize("setting", [
    "context.maximum_version = ssl.TLSVersion.TLSv1_2; context.set_ciphers('aRSA')",
    "context.set_alpn_protocols(['imap'])",
], ids=["ciphers", "protocols"])
def test_a_client_with_nothing_in_common_is_told_what_there_is(misfire, setting):
    result = misfire.run([PYTHON, "-c", f"""
import socket, ssl
context = ssl.create_default_context(); {setting}
name = "jobs.example.test"
context.wrap_socket(socket.create_connection((name, 443)), server_hostname=name)
"""], world=WORLD)
    assert result.status == 3 and "an ECDSA certificate, and h2" in result.out, result


@pytest.mark.parametrize("hosts, flags, message", [
    ({"https://jobs.example.test": "http"}, [], "no scheme"),
    ({"*.example.test": "http"}, [], "no scheme, port or *"),
    ({"jobs.example.test": "htp"}, [], 'did you mean "http"'),
    ({"a.example.test": "http", "A.example.test": "vm"}, [], "given twice"),
    ({"jobs.example.test": "http"}, ["--clock", "real"], "needs the simulated clock"),
])
def test_bad_hosts_are_named(misfire, hosts, flags, message):
    result = misfire.run(POST, *flags, world={"hosts": hosts})
    assert result.status == 2 and message in result.err, result
