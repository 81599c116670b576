"""The page's main path in Debian's Firefox, which Playwright cannot drive. Marionette is its own protocol."""

import json
import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager

import pytest

ENTER = "\ue007"  # as WebDriver names it
PREFERENCES = {
    "marionette.port": 0,
    "network.dns.disabled": True,
    "network.proxy.type": 0,
}  # it stays offline


def until(condition):
    deadline = time.monotonic() + 120
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return value


class Firefox:
    def __init__(self, connection):
        self.stream = connection.makefile("rwb")
        self._received()
        self.ask("NewSession")

    def ask(self, command, **parameters):
        message = json.dumps([0, 1, f"WebDriver:{command}", parameters]).encode()
        self.stream.write(b"%d:%b" % (len(message), message))
        self.stream.flush()
        _, _, error, result = self._received()
        assert error is None, error
        return result.get("value")

    def _received(self):
        length = b"".join(iter(lambda: self.stream.read(1) or b":", b":"))
        return json.loads(self.stream.read(int(length)))

    def value(self, expression):
        return self.ask("ExecuteScript", script=f"return {expression}", args=[])

    def text(self, selector):
        return self.value(f"document.querySelector({json.dumps(selector)}).textContent")

    def settle(self):
        until(lambda: self.value("document.body.getAttribute('aria-busy')") == "false")

    def act(self, kind, actions):
        self.ask("PerformActions", actions=[{"type": kind, "id": kind, "actions": actions}])
        self.settle()

    def press(self, keys):
        self.act("key", [{"type": way, "value": key} for key in keys for way in ("keyDown", "keyUp")])

    def drag(self, selector, x=0, y=0):
        """Without a distance, it is a click."""
        element = self.ask("FindElement", using="css selector", value=selector)
        moves = [{"type": "pointerMove", "origin": "pointer", "x": x, "y": y}] if x or y else []
        down, up = ({"type": way, "button": 0} for way in ("pointerDown", "pointerUp"))
        self.act("pointer", [{"type": "pointerMove", "origin": element, "x": 0, "y": 0}, down, *moves, up])

    @contextmanager
    def reviewing(self, desk, fragment, *options):
        with desk.serve(*options) as server:
            try:
                self.ask(
                    "Navigate",
                    url=next(line.strip() for line in server.stdout if "http://" in line) + fragment,
                )
                self.settle()
                yield
            finally:
                server.kill()


@pytest.fixture
def firefox(tmp_path_factory):
    if not (program := shutil.which("firefox-esr")) and not os.environ.get("AORTAKNN_REQUIRE_BROWSER"):
        pytest.skip("no firefox-esr on PATH")
    profile = tmp_path_factory.mktemp("firefox")
    lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in PREFERENCES.items())
    (profile / "user.js").write_text("".join(lines))
    command, port = (
        [program, "--headless", "--marionette", "--profile", profile],
        profile / "MarionetteActivePort",
    )
    with subprocess.Popen(command, env=os.environ | {"HOME": str(profile)}) as process:
        try:
            address = "127.0.0.1", int(until(lambda: port.exists() and port.read_text()))
            with socket.create_connection(address, timeout=120) as connection:
                yield Firefox(connection)
        finally:
            process.terminate()


@pytest.mark.slow
def test_a_film_is_corrected_graded_blind_and_adjudicated(firefox, desk):
    with firefox.reviewing(desk, "#sim0001", "--reader", "A. Reader"):
        greys = "document.querySelector('#marked canvas').getContext('2d').getImageData(0, 300, 300, 1).data"
        assert firefox.value(f"new Set({greys}).size") > 30
        before = desk.film()["corners"]
        firefox.drag(".corner[data-level=L2][data-corner=anterior_superior]", 6, 5)
        assert desk.film()["corners"] != before
        firefox.drag("#deposits button")
        assert desk.film()["deposits"][0]["number"] is None
        firefox.press(f"cna rib{ENTER}{ENTER}z")
        assert firefox.text("#message") == "Undid accepting the film, on sim0001."
        firefox.drag("[data-command=accept]")
    with firefox.reviewing(desk, "", "--reader", "Bo", "--blind"):
        firefox.press(f"00112233{ENTER}" * 3)
        assert firefox.text("#progress-text") == "3 of 3 done"
    with firefox.reviewing(desk, "", "--reader", "Judge", "--adjudicate"):
        assert "a rib" in firefox.text("#readings")
        firefox.drag("#readings li:nth-child(2) button")
        firefox.drag("[data-cell=L1_anterior]")
        firefox.press(f"1{ENTER}")
    own = {reader: grades for (id, reader), grades in desk.readings().items() if id == "sim0001"}
    assert own == {"A. Reader": "00000000", "Bo": "00112233", "Judge": "10112233"}
    assert (desk.row()["aac24"], desk.row()["consensus"]) == (13, "adjudicated")
