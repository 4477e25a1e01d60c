"""Installing, starting, reaching and stopping a server."""

import json
import os
import re
import socket
import subprocess
import tarfile

import pytest
import trustme
from pyarrow import flight

from tests.commands.terminal import Terminal
from tests.login import ADMIN_PASSWORD, guarded_server
from tests.server import CHECKOUT, Server, freshet, ticket


def test_every_command_has_help_and_completes():
    names = [line.split("\t")[0] for line in freshet("__complete", "").stdout.splitlines()[:-1]]
    assert {"serve", "sql", "import", "export", "completion"} <= set(names)
    for name in names:
        assert f"freshet {name}" in freshet(name, "--help").stdout
    assert freshet("__complete", "sql", "--format", "").stdout.split()[:3] == ["table", "csv", "json"]
    assert "freshet import TABLE FILE..." in freshet("import", "t").stderr


def test_no_server_and_a_taken_port(server, tmp_path):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        for command in (["sql"], ["import", "t", "-"], ["export", "SELECT 1", str(tmp_path / "a.csv")]):
            assert f"no server answers at grpc://{address}" in freshet(*command, "--server", f"grpc://{address}").stderr
    taken = server.flight_url.removeprefix("grpc://")
    assert "already in use" in freshet("serve", "--data", tmp_path / "second", "--listen", taken).stderr
    assert "check the port" in freshet("sql", "--server", server.http_url.replace("http", "grpc")).stderr


def test_every_command_logs_in_over_tls(tmp_path, monkeypatch):
    issuer = trustme.CA()
    issuer.cert_pem.write_to_path(tmp_path / "ca.pem")
    issuer.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(tmp_path / "both.pem")
    server = guarded_server(tmp_path / "data", f"--tls-cert={tmp_path}/both.pem", f"--tls-key={tmp_path}/both.pem")
    try:
        assert "unknown authority" in server.command("sql").stderr
        assert "grpc+tls://" in freshet("sql", "--server", server.flight_url.replace("+tls", "")).stderr
        trusting = ["--server", server.flight_url, f"--tls-ca={tmp_path}/ca.pem"]
        assert "pass --user or --token" in freshet("sql", *trusting).stderr
        with Terminal(tmp_path, "sql", *trusting, "--user", "admin", "-c", "SELECT current_user") as terminal:
            terminal.type("", "Password: ")
            assert "pässword" not in terminal.type(ADMIN_PASSWORD + "\r", r" admin\r\n")

        monkeypatch.setenv("FRESHET_PASSWORD", "wrong")
        assert "password" in freshet("sql", *trusting, "--user", "admin").stderr
        monkeypatch.setenv("FRESHET_PASSWORD", ADMIN_PASSWORD)
        assert freshet("import", *trusting, "--user", "admin", "t", "-", stdin="n\n7\n").returncode == 0
        issued = freshet("sql", *trusting, "--user", "admin", "--format", "json", stdin="CREATE TOKEN k FOR admin")
        monkeypatch.setenv("FRESHET_TOKEN", *json.loads(issued.stdout).values())
        assert freshet("export", *trusting, "SELECT * FROM t", tmp_path / "t.csv").returncode == 0
        assert (tmp_path / "t.csv").read_text() == "n\n7\n"
    finally:
        server.stop()


def test_sigterm_ends_subscriptions_with_an_error_and_is_logged(tmp_path):
    with (tmp_path / "log").open("w") as log:
        server = Server(tmp_path / "data", "--log-format=json", stderr=log)
    server.table("CREATE STREAM s (n INT)")
    feed = server.client.do_get(ticket("SELECT n FROM s EMIT CHANGES"))
    server.stop()
    with pytest.raises(flight.FlightUnavailableError, match="shutting down"):
        feed.read_all()
    entries = [json.loads(line) for line in (tmp_path / "log").read_text().splitlines()]
    assert [entry["msg"] for entry in entries[:2]] == ["serving", "stopping"]
    assert entries[0]["flight"] == server.flight_url


def test_the_archive_and_the_install_run_the_demo_with_vector_kernels(tmp_path):
    # The binary is built already, and other tests are running it.
    make = ["make", "--assume-old=build", "dist", "install", f"DIST={tmp_path}/dist", f"PREFIX={tmp_path}/prefix"]
    subprocess.run(make, cwd=CHECKOUT, check=True)
    [archive] = (tmp_path / "dist").glob("*.tar.gz")
    subprocess.run(["sha256sum", "--check", f"{archive}.sha256"], cwd=archive.parent, check=True)
    with tarfile.open(archive) as packed:
        packed.extractall(tmp_path / "unpacked")
    subprocess.run(["bash", "-n", tmp_path / "prefix/share/bash-completion/completions/freshet"], check=True)
    (tmp_path / "scratch").mkdir()
    for binary in (tmp_path / "unpacked/freshet/bin/freshet", tmp_path / "prefix/bin/freshet"):
        env = {"TMPDIR": str(tmp_path / "scratch")}
        demo = subprocess.check_output([binary, "demo"], cwd=tmp_path, env=env, text=True)
        for shown in ["upsert", "moving_average", "readings_over_target", "readings has 2,000,000 rows"]:
            assert shown in demo
        assert not list((tmp_path / "scratch").iterdir())
        kernels = subprocess.check_output([binary, "version"], env=env, text=True)
        assert re.search("avx", kernels, re.IGNORECASE) or os.uname().machine != "x86_64"
