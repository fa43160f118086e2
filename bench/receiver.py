"""A loopback server for steps with a side effect. It answers a POST of {"n": N} with {"n": N + 1}, and notes N."""

import asyncio
import json
import socket
import threading
from contextlib import ExitStack, suppress

from http_message import read_message
from process import expect


class Receiver:
    """It has one thread and does little, so that the callers' own work is what gets timed."""

    def __init__(self, undo: ExitStack, delay_seconds: float = 0) -> None:
        self.delay_seconds = delay_seconds
        self.numbers: list[int] = []
        listener = undo.enter_context(socket.create_server(("127.0.0.1", 0)))
        self.port: int = listener.getsockname()[1]
        loop, stop = asyncio.new_event_loop(), asyncio.Event()
        undo.callback(loop.close)
        thread = threading.Thread(target=loop.run_until_complete, args=[self.serve(listener, stop)])
        thread.start()
        undo.callback(thread.join)
        undo.callback(loop.call_soon_threadsafe, stop.set)

    async def serve(self, listener: socket.socket, stop: asyncio.Event) -> None:
        async with await asyncio.start_server(self.answer, sock=listener):
            await stop.wait()

    async def answer(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while True:
                _, request = await read_message(reader)
                self.numbers.append(number := json.loads(request)["n"])
                if self.delay_seconds:
                    await asyncio.sleep(self.delay_seconds)
                reply = b'{"n":%d}' % (number + 1)
                head = b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n" % len(reply)
                writer.write(head + reply)
        writer.close()

    def check(self, posts: int) -> None:
        """Each number below this one came exactly once since the last check."""
        numbers, self.numbers = self.numbers, []
        expect("the posted numbers", sorted(numbers), list(range(posts)))
