import gzip
import ssl
from collections import deque

import pytest
import trustme

from exporter.errors import FetchError, UserError
from exporter.net.address import parse_address
from exporter.net.endpoint import Endpoint, NoToken
from exporter.net.tls import tls_context
from exporter.net.tokens import TokenFile, ray_token, read_token
from exporter.polling.poller import rest_after
from exporter.serve.client import RayClient
from exporter.serve.reader import SnapshotReader
from tests.support import fake_ray
from tests.support.answers import answer
from tests.support.fake_ray import FakeRay
from tests.support.programs import free_port


def client_of(address, token=None, timeout=5, **fields):
    return RayClient(Endpoint(address, token or NoToken("Add one."), **fields), timeout, max_size=100_000)


def poll(client):
    return client.snapshot(SnapshotReader("declarative"))


def failure(client):
    with pytest.raises(FetchError) as caught:
        poll(client)
    return caught.value


@pytest.fixture
def token(tmp_path):
    (tmp_path / "token").write_text("s3cret")
    return TokenFile.open(tmp_path / "token")


@pytest.mark.parametrize(
    ("said", "reason"),
    [
        (fake_ray.hang, "timeout"),
        (fake_ray.drip_body, "timeout"),
        (fake_ray.drip_headers, "timeout"),
        (fake_ray.reset, "unreachable"),
        (fake_ray.cut_body, "bad_response"),
        (lambda handler: handler.wfile.write(b"\0\0\x18 not HTTP\r\n"), "bad_response"),
        ((200, b"not gzip", {"Content-Encoding": "gzip"}), "bad_response"),
        ("", "bad_response"),
        ("[]", "bad_response"),
        ("[" * 50_000, "bad_response"),
        (b"\xff\xfe\xfd", "bad_response"),
        (" " * 100_001, "too_large"),
        ((200, gzip.compress(b" " * 100_001), {"Content-Encoding": "gzip"}), "too_large"),
        ((401, ""), "unauthorized"),
        ((403, ""), "unauthorized"),
        ((404, "Path not found"), "http_error"),
    ],
    ids=lambda value: str(getattr(value, "__name__", value))[:20],
)
def test_each_fault_has_its_reason_and_the_next_poll_works(ray, said, reason):
    client = client_of(ray.address, timeout=0.3 if reason == "timeout" else 5)
    ray.answer = said
    error = failure(client)
    assert (error.reason, bool(error.hint)) == (reason, True)
    ray.answer = answer()
    assert poll(client).controller


def test_polls_share_one_connection(ray):
    peers = set()
    ray.answer = lambda handler: (peers.add(handler.client_address), handler.reply(200, answer()))
    client = client_of(ray.address)
    for _ in range(3):
        poll(client)
    assert len(peers) == 1


@pytest.mark.parametrize(
    ("page", "connections"), [("no healthy upstream", 1), ("x" * 70_000, 3)], ids=["short", "long"]
)
def test_a_refusal_keeps_the_connection_unless_it_is_long(ray, page, connections):
    peers = set()
    ray.answer = lambda handler: (peers.add(handler.client_address), handler.reply(503, page))
    client = client_of(ray.address)
    assert [failure(client).cause for _ in range(3)] == ["it answered HTTP 503"] * 3
    assert len(peers) == connections


def test_a_refusal_that_never_ends_is_still_a_refusal(ray):
    ray.answer = fake_ray.drip(b"HTTP/1.1 503 No\r\nContent-Length: 1000\r\n\r\n")
    assert failure(client_of(ray.address, timeout=0.2)).reason == "http_error"


def test_a_password_in_the_address_is_sent_and_never_shown(ray, token):
    poll(client_of(ray.address.replace("//", "//bob:CANARY@"), token))
    headers = ray.requests[0][1]
    assert (headers["Authorization"], headers["X-Ray-Authorization"]) == (
        "Basic Ym9iOkNBTkFSWQ==",
        "Bearer s3cret",
    )
    error = failure(client_of(f"http://bob:CANARY@127.0.0.1:{free_port()}"))
    assert (error.reason, error.cause) == ("unreachable", "connection refused")


def test_a_token_that_ray_does_not_want_is_dropped_until_it_does(ray, token):
    ray.answer = lambda handler: handler.reply(401 if handler.headers["Authorization"] else 200, answer())
    client = client_of(ray.address, token)
    poll(client), poll(client)
    ray.answer, ray.token = answer(), "s3cret"
    poll(client), poll(client)
    sent = [headers["Authorization"] for _, headers in ray.requests]
    assert sent == ["Bearer s3cret", None, None, None, "Bearer s3cret", "Bearer s3cret"]


def test_a_token_outlasts_the_moment_in_which_its_file_is_replaced(token):
    token.path.unlink()
    assert token.get() == "s3cret"


@pytest.mark.parametrize("content", [b"abc", b"abc\n", b"abc\r\n", b"\xef\xbb\xbfabc\r\n\r\n", b"  abc \n"])
def test_a_token_file_reads_the_same_however_it_was_saved(tmp_path, content):
    (tmp_path / "token").write_bytes(content)
    assert read_token(tmp_path / "token") == "abc"


@pytest.mark.parametrize(
    "content", [b"", b"\n", b"CANARY\nmore", "CANARY".encode("utf-16"), b"CANARY" * 9999]
)
def test_a_wrong_token_file_is_named_and_not_quoted(tmp_path, content):
    (tmp_path / "token").write_bytes(content)
    with pytest.raises(UserError, match="token file") as caught:
        read_token(tmp_path / "token")
    assert "CANARY" not in str(caught.value)


def test_tokens_are_looked_for_in_rays_order(tmp_path, monkeypatch):
    (tmp_path / ".ray").mkdir()
    for name in (".ray/auth_token", "path", "flag"):
        (tmp_path / name).write_text(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("RAY_AUTH_TOKEN", "variable")
    monkeypatch.setenv("RAY_AUTH_TOKEN_PATH", str(tmp_path / "path"))
    found = [ray_token(tmp_path / "flag").get()]
    for variable in ("RAY_AUTH_TOKEN", "RAY_AUTH_TOKEN_PATH", "HOME"):
        found.append(ray_token(None).get())
        monkeypatch.delenv(variable)
    assert found == ["flag", "variable", "path", ".ray/auth_token"]


def test_an_ingress_gets_its_ca_client_certificate_and_headers(tmp_path):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.configure_trust(context)
    context.verify_mode = ssl.CERT_REQUIRED
    ca_file, cert_file = tmp_path / "ca.pem", tmp_path / "client.pem"
    authority.cert_pem.write_to_path(ca_file)
    authority.issue_cert("exporter").private_key_and_cert_chain_pem.write_to_path(cert_file)
    with FakeRay(tls=context) as ray:
        untrusted = failure(client_of(ray.address))
        assert (untrusted.reason, "--ray.ca-file" in untrusted.hint) == ("tls", True)
        assert failure(client_of(ray.address, ca_file=ca_file)).reason in ("tls", "unreachable")
        client = client_of(
            ray.address, ca_file=ca_file, cert_file=cert_file, headers={"X-Scope": "a"}, timeout=1
        )
        poll(client)
        assert ray.requests[-1][1]["X-Scope"] == "a"
        ray.answer = fake_ray.drip_headers
        assert failure(client).reason == "timeout"


def serving(authority, host="127.0.0.1"):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert(host).configure_cert(context)
    return FakeRay(tls=context)


def test_clients_share_their_cas_and_follow_the_file(tmp_path):
    authority, ca_file = trustme.CA(), tmp_path / "ca.pem"
    trustme.CA().cert_pem.write_to_path(ca_file)
    with serving(authority) as ray, serving(authority, "other.example") as misnamed:
        client = client_of(ray.address, ca_file=ca_file)
        assert failure(client).reason == "tls"
        authority.cert_pem.write_to_path(tmp_path / "next")
        (tmp_path / "next").replace(ca_file)
        assert poll(client).controller
        assert tls_context(ca_file) is tls_context(ca_file)
        assert failure(client_of(misnamed.address, ca_file=ca_file)).reason == "tls"
        assert failure(client_of(ray.address)).reason == "tls"
        ca_file.unlink()
        assert poll(client).controller
        assert "cannot be loaded" in failure(client_of(ray.address, ca_file=ca_file)).cause


def test_the_variable_for_a_ca_bundle_is_honoured(tmp_path, monkeypatch):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "ca.pem"))
    with serving(authority) as ray:
        assert poll(client_of(ray.address)).controller


def test_an_https_proxy_is_checked_against_the_same_cas(tmp_path, monkeypatch):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("no_proxy", "")
    reasons = []
    for signer in (authority, trustme.CA()):
        with serving(signer) as proxy:  # it refuses CONNECT, which shows that the handshake passed
            monkeypatch.setenv("https_proxy", proxy.address)
            reasons.append(failure(client_of("https://ray.invalid", ca_file=tmp_path / "ca.pem")).reason)
    assert reasons == ["unreachable", "tls"]


def test_proxy_variables_are_honoured_except_for_loopback(ray, monkeypatch):
    with FakeRay() as proxy:
        monkeypatch.setenv("http_proxy", proxy.address)
        monkeypatch.setenv("no_proxy", "")
        poll(client_of(ray.address))
        assert proxy.requests == []
        poll(client_of("http://ray.invalid:8265"))
        assert proxy.requests[0][0].startswith("http://ray.invalid:8265/api/")


@pytest.mark.parametrize(
    ("typed", "address"),
    [
        ("head", "http://head:8265"),
        (" head:80/ray/ ", "http://head:80/ray"),
        ("[::1]", "http://[::1]:8265"),
        ("HTTPS://ray.example/a/api/serve/applications/", "https://ray.example/a"),
    ],
)
def test_addresses_are_taken_as_people_write_them(typed, address):
    assert parse_address(typed) == address


@pytest.mark.parametrize(
    ("seconds", "rest"),
    [([0.15] * 4, 0), ([0.15, 0.2, 9, 0.3, 0.15], 3), ([5, 5, 0.01, 5, 5], 0), ([0.1] * 5, 0), ([4] * 5, 20)],
)
def test_five_slow_polls_in_a_row_earn_the_controller_a_rest(seconds, rest):
    assert rest_after(deque(seconds), stale_after=60) == pytest.approx(rest)
