"""The real `screening review`, and a headless Chromium to use it with."""

import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.support.needs import program

SCREENING = Path(sys.executable).with_name("screening")
LOGIN, PASSWORD = "reader1", "a test's own password"
_QUIET = ("background-networking", "component-update", "sync", "quic", "gpu")


def add_reader(config):
    command = [SCREENING, "readers", "add", LOGIN, "--name", "Test Reader", "--config", config]
    subprocess.run(command, input=PASSWORD, text=True, check=True, capture_output=True)


@contextmanager
def review_server(config, environment):
    """Yields its address and its process."""
    command = [SCREENING, "review", "--config", config]
    environment = {**environment, "SCREENING_REVIEW__PORT": "0"}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"http://\S+", server.stdout.readline())[0], server
        finally:
            server.terminate()


@contextmanager
def chromium():
    executable = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable, args=[f"--disable-{name}" for name in _QUIET])


def log_in(page, address):
    """By the keyboard alone."""
    page.goto(address)
    page.get_by_label("Login").press_sequentially(LOGIN)
    page.keyboard.press("Tab")
    page.keyboard.type(PASSWORD)
    page.keyboard.press("Enter")
    page.wait_for_url(address)


def await_preview(page):
    page.wait_for_selector("#sign[aria-busy=false]")
