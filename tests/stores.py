"""An S3 server, Iceberg's reference REST catalog, and a proxy that can cut either off. All stay on loopback."""

import os
import socket
import subprocess
import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path

from pyarrow import fs

TESTS = Path(__file__).resolve().parent
TOOLS = TESTS.parent / ".tools"
KEY_ID, SECRET, REGION, BUCKET = "test-key-id", "test-secret-key", "us-east-1", "lake"
AWS = {
    "AWS_ACCESS_KEY_ID": KEY_ID,
    "AWS_SECRET_ACCESS_KEY": SECRET,
    "AWS_REGION": REGION,
    "AWS_EC2_METADATA_DISABLED": "true",
}


def free_ports(count: int) -> list[int]:
    with ExitStack() as held:
        return [held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


class S3:
    """SeaweedFS with one empty bucket."""

    def __init__(self, folder: Path) -> None:
        names = [f"-{part}.port{kind}" for part in ["s3", "master", "volume", "filer"] for kind in ["", ".grpc"]]
        ports = dict(zip(names, free_ports(len(names)), strict=True))
        self.port = ports["-s3.port"]
        self.url = f"http://127.0.0.1:{self.port}"
        flags = [
            *["-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-s3", "-s3.port.iceberg=0"],
            *["-master.volumeSizeLimitMB=1024", "-volume.max=100", f"-dir={folder}"],
            *(f"{name}={port}" for name, port in ports.items()),
        ]
        with (folder / "log").open("w") as log:
            command = [str(TOOLS / "seaweedfs" / "bin" / "weed"), "server", *flags]
            self.process = subprocess.Popen(command, env=os.environ | AWS, stdout=log, stderr=log, cwd=folder)
        try:
            self._wait_for_bucket()
        except BaseException:
            self.stop()
            raise

    def _wait_for_bucket(self) -> None:
        self.files = fs.S3FileSystem(
            access_key=KEY_ID,
            secret_key=SECRET,
            region=REGION,
            endpoint_override=self.url,
            allow_bucket_creation=True,
            request_timeout=60,
        )
        deadline = time.monotonic() + 120
        while True:
            try:
                self.files.create_dir(BUCKET)
                with self.files.open_output_stream(f"{BUCKET}/first") as first:
                    first.write(bytes(1 << 16))
                return
            except OSError:
                if time.monotonic() > deadline or self.process.poll() is not None:
                    raise
                time.sleep(0.2)

    def sizes(self, folder: str) -> dict[str, int]:
        """The files under a folder of the bucket."""
        found = self.files.get_file_info(fs.FileSelector(f"{BUCKET}/{folder}", recursive=True, allow_not_found=True))
        return {file.path: file.size for file in found if file.is_file}

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()


class ReferenceCatalog:
    """A REST catalog that writes its metadata files to S3."""

    def __init__(self, folder: Path, s3: S3) -> None:
        source = TESTS / "catalog" / "ReferenceCatalog.java"
        java = ["java", "-XX:TieredStopAtLevel=1", "-cp", f"{TOOLS}/catalog/*", str(source)]
        arguments = [str(folder / "catalog.db"), s3.url, f"s3://{BUCKET}/reference"]
        self.process = subprocess.Popen([*java, *arguments], env=os.environ | AWS, stdout=subprocess.PIPE, text=True)
        assert self.process.stdout
        self.url = self.process.stdout.readline().strip()
        assert self.url, "the catalog did not start"
        self.port = int(self.url.rpartition(":")[2])

    def stop(self) -> None:
        self.process.kill()
        self.process.communicate()


class Proxy:
    """Passes connections on to a port, unless it is down, and counts the bytes that come back."""

    def __init__(self, port: int) -> None:
        self.received = 0
        self._target = ("127.0.0.1", port)
        self._down = False
        self._open: set[socket.socket] = set()
        self._lock = threading.Lock()
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                with self._lock:
                    if self._down:
                        client.close()
                        continue
                    server = socket.create_connection(self._target)
                    self._open |= {client, server}
                for source, sink in [(client, server), (server, client)]:
                    sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self._copy, args=(source, sink, source is server), daemon=True).start()

    def _copy(self, source: socket.socket, sink: socket.socket, counted: bool) -> None:
        with suppress(OSError):
            while data := source.recv(1 << 16):
                with self._lock:
                    self.received += counted * len(data)
                sink.sendall(data)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)
        with self._lock:
            self._open.discard(source)
        source.close()

    def set_down(self, down: bool) -> None:
        with self._lock:
            self._down = down
            for connection in self._open if down else []:
                with suppress(OSError):
                    connection.shutdown(socket.SHUT_RDWR)

    def stop(self) -> None:
        self.set_down(True)
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
