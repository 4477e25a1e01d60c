"""Runs the freshet command on a pseudo-terminal."""

import os
import pty
import re
import select
import subprocess
import termios
from pathlib import Path

from tests.server import BINARY


class Terminal:
    def __init__(self, home: Path, *args: str | Path) -> None:
        self.keyboard, device = pty.openpty()
        termios.tcsetwinsize(device, (12, 120))
        command = ["setsid", "--ctty", "--wait", BINARY, *args]
        env = {"TERM": "xterm", "HOME": str(home)}
        self.process = subprocess.Popen(list(map(str, command)), stdin=device, stdout=device, stderr=device, env=env)
        os.close(device)

    def __enter__(self) -> "Terminal":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()
        os.close(self.keyboard)

    def type(self, keys: str, awaited: str) -> str:
        """Returns what is printed from now until it matches."""
        os.write(self.keyboard, keys.encode())
        printed = b""
        while not re.search(awaited.encode(), printed, re.DOTALL):
            assert select.select([self.keyboard], [], [], 30)[0], printed
            printed += os.read(self.keyboard, 4096)
        return printed.decode()

    def leave(self) -> int:
        os.write(self.keyboard, b"\x04")
        return self.process.wait(timeout=20)
