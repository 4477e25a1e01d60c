import os


def size(usual: int, full: int) -> int:
    return full if os.environ.get("FRESHET_TEST_LONG") else usual
