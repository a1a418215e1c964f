"""An MLLP receiver from the `hl7` package, which checks each message with hl7apy. Neither is in the sender."""

import asyncio
import re
from threading import Thread

import hl7
import pytest
from hl7.mllp import start_hl7_server
from hl7apy.consts import VALIDATION_LEVEL
from hl7apy.parser import parse_message


def validated(text):
    """Parse a message, after checking it against the v2.5.1 structure and data types."""
    # hl7apy takes every OBX-5 for a string of up to 199 characters, whatever its type.
    shortened = re.sub(r"(?<=\^Base64\^)[^|]+", "AAAA", text)
    assert parse_message(shortened, validation_level=VALIDATION_LEVEL.STRICT).validate()
    return hl7.parse(text)


def accept(message):
    return [message.create_ack("AA")]


class RecordSystem:
    """`reply` gives the answers to a message: messages, raw bytes, or None to hang up."""

    def __init__(self, ssl_context=None):
        self.reply, self.received, self.connections = accept, [], 0
        self._loop, self._writers = asyncio.new_event_loop(), []
        starting = start_hl7_server(self._serve, "127.0.0.1", 0, encoding="utf-8", limit=2**24, ssl=ssl_context)
        self._server = self._loop.run_until_complete(starting)
        self.settings = {"host": "127.0.0.1", "port": self._server.sockets[0].getsockname()[1]}
        self._thread = Thread(target=self._loop.run_forever)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *exception):
        asyncio.run_coroutine_threadsafe(self._stop(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def take(self):
        """The messages since the last call."""
        taken, self.received = self.received, []
        return [validated(text) for text in taken]

    async def _stop(self):
        self._server.close()
        for writer in self._writers:
            writer.transport.abort()
        await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()}, return_exceptions=True)

    async def _serve(self, reader, writer):
        self.connections += 1
        self._writers.append(writer)
        try:
            while True:
                self.received.append(text := (await reader.readblock()).decode())
                for answer in self.reply(hl7.parse(text)):
                    if answer is None:
                        return
                    (writer.write if isinstance(answer, bytes) else writer.writemessage)(answer)
                    await writer.drain()
        except (asyncio.IncompleteReadError, OSError):
            pass
        finally:
            writer.close()


def observations(message):
    """Each OBX's value and status, by its code."""
    numbers = range(1, len(message.segments("OBX")) + 1)
    return {message[f"OBX{n}.F3.R1.C1"]: (message[f"OBX{n}.F5.R1.C1"], message[f"OBX{n}.F11"]) for n in numbers}


def gist(message):
    """Whose result it is, its outcome and its status."""
    return message["PID.F3.R1.C1"], observations(message)["OUTCOME"][0], message["OBR.F25"]


@pytest.fixture
def receiver():
    with RecordSystem() as started:
        yield started
