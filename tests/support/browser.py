"""Browsers, and servers for them: the real `screening review`, one inside the test's process, and nginx."""

import re
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path

import waitress
from playwright.sync_api import sync_playwright
from sqlalchemy import update

from screening.store import tables
from tests.support.needs import program
from tests.support.reading import PASSWORD
from tests.support.servers import HOST, ServerProgram, free_ports

SCREENING = Path(sys.executable).with_name("screening")
LOGIN = "reader1"
LAPTOP = {"width": 1366, "height": 768}
DISC_BOX = """(() => {
    const outline = document.querySelector(".active polygon.disc");
    const box = outline.getBBox(), map = outline.getScreenCTM();
    return {x: map.a * box.x + map.e, y: map.d * box.y + map.f, width: map.a * box.width, height: map.d * box.height};
})()"""
"""Gives the active disc's place in the window, without its line's width."""
_QUIET = ("background-networking", "component-update", "sync", "quic", "gpu")


def add_reader(config):
    command = [SCREENING, "readers", "add", LOGIN, "--name", "Test Reader", "--config", config]
    subprocess.run(command, input=PASSWORD, text=True, check=True, capture_output=True)


@contextmanager
def review_server(config, environment):
    """The real command. Yields its address and its process."""
    command = [SCREENING, "review", "--config", config]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"https?://\S+", server.stdout.readline())[0], server
        finally:
            server.terminate()


class SharedServer:
    """Serves whichever application a test has put in `app`, from a thread."""

    def __enter__(self):
        self.app = None
        self._server = waitress.create_server(lambda *request: self.app(*request), host=HOST, port=0, threads=8)
        self.port = self._server.effective_port
        self.address = f"http://{HOST}:{self.port}/"
        threading.Thread(target=self._run, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.close()

    def _run(self):
        with suppress(OSError):  # Its socket is closed from the test's thread.
            self._server.run()


class Nginx(ServerProgram):
    """`deploy/review-nginx.conf`, with only its ports and its certificate changed."""

    def __init__(self, page_port, certificate, key):
        (self.port,) = free_ports(1)
        self.address = f"https://localhost:{self.port}/"
        self._changes = {
            "listen 443": f"listen {HOST}:{self.port}",
            ":8050": f":{page_port}",
            "/etc/ssl/certs/screening.pem": str(certificate),
            "/etc/ssl/private/screening.key": str(key),
        }

    def command(self):
        server = (Path(__file__).parents[2] / "deploy" / "review-nginx.conf").read_text()
        for old, new in self._changes.items():
            assert old in server
            server = server.replace(old, new)
        temporary = " ".join(
            f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        )
        main = "daemon off; master_process off; pid nginx.pid; events {}"
        (self.folder / "nginx.conf").write_text(f"{main} http {{ access_log access.log; {temporary}\n{server} }}")
        return [program("nginx"), "-p", self.folder, "-c", "nginx.conf", "-e", "stderr"]

    def is_ready(self):
        with socket.socket() as probe:
            return probe.connect_ex((HOST, self.port)) == 0


@contextmanager
def chromium():
    executable = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable, args=[f"--disable-{name}" for name in _QUIET])


@contextmanager
def firefox():
    """Selenium's driver. Both programs are named, so that it looks for neither on the network."""
    from selenium import webdriver

    options = webdriver.FirefoxOptions()
    options.binary_location, options.accept_insecure_certs = program("firefox-esr"), True
    options.add_argument("-headless")
    for name, value in {"fission.autostart": False, "dom.ipc.processPrelaunch.enabled": False}.items():
        options.set_preference(name, value)
    with webdriver.Firefox(options, webdriver.FirefoxService(program("geckodriver"))) as driver:
        driver.set_window_size(**LAPTOP)
        yield driver


def log_in(page, address=None, login=LOGIN):
    """By the keyboard alone. Without an address, the login page is open already."""
    if address:
        page.goto(address)
    page.get_by_label("Login").fill(login)
    page.keyboard.press("Tab")
    page.keyboard.insert_text(PASSWORD)
    with page.expect_navigation():
        page.keyboard.press("Enter")


def settle(page):
    """Wait until the page has no action under way."""
    page.wait_for_selector("body:not([data-busy])")


def click_structure(page, key, disc, share):
    """Press D or C, and click the four extreme points of a circle that is `share` of the box `disc`."""
    if key:
        page.keyboard.press(key)
    x, y = disc["x"] + disc["width"] / 2, disc["y"] + disc["height"] / 2
    for across, down in ((0, 1), (-1, 0), (0, -1), (1, 0)):
        page.mouse.click(x + across * share * disc["width"] / 2, y + down * share * disc["height"] / 2)


def click_cup(page, share):
    click_structure(page, "c", page.evaluate(DISC_BOX), share)


def sign(page):
    page.keyboard.press("Control+Enter")
    settle(page)
    return page.locator("#notice").inner_text() or page.locator("#problem").inner_text()


def expire_logins(site):
    site.execute(update(tables.logins).values(seen_at=tables.now() - timedelta(hours=1)))
