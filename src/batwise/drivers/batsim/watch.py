"""Tell a Batsim that has gone from one that is only slow."""

import zmq
from zmq.utils.monitor import recv_monitor_message

from batwise.errors import BatwiseError


class BatsimLost(BatwiseError):
    """Batsim went away before the simulation's end."""


class Watch:
    """Counts the peers of a socket to which Batsim has connected."""

    def __init__(self, socket: zmq.Socket) -> None:
        self._socket, self._peers = socket, 1
        self._monitor = socket.get_monitor_socket(zmq.EVENT_ACCEPTED | zmq.EVENT_DISCONNECTED)

    def check(self, now: float) -> None:
        while self._monitor.poll(0):
            event = recv_monitor_message(self._monitor)["event"]
            self._peers += 1 if event == zmq.EVENT_ACCEPTED else -1
        if self._peers <= 0:
            raise BatsimLost(
                f"Batsim went away at simulated time {now:,.0f} s, before the end; "
                "its output is incomplete"
            )

    def close(self) -> None:
        self._socket.disable_monitor()
        self._monitor.close()
