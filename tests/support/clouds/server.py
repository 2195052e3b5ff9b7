"""What the two mock clouds share: a loopback server that records calls and injects faults."""

import contextlib
import threading
import traceback
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

CONTROLLER = "198.51.100.7"


@dataclass
class Call:
    name: str
    parameters: dict
    path: str = ""
    headers: object = None


class MockCloud:
    """`fault(call)` may return what goes wrong with that call:

    refuse, throttle or break: an error reply, and no effect; lose: the effect, and no reply;
    a function: the effect, then that function in place of a reply; a tuple: the arguments of `error`.
    """

    def __init__(self, machines):
        self.machines = machines
        self.calls = []
        self.fault = lambda call: None
        self.controller = CONTROLLER
        # Faults of the mock itself, and requests that the real API would not understand.
        self.complaints = []
        self._lock = threading.Lock()
        cloud = self

        class Handler(BaseHTTPRequestHandler):
            def serve(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                if reply := cloud._serve(self.command, self.path, self.headers, body):
                    status, headers, text = reply
                    with contextlib.suppress(ConnectionError):
                        self.send_response(status)
                        for name, value in {**headers, "Content-Length": len(text.encode())}.items():
                            self.send_header(name, str(value))
                        self.end_headers()
                        self.wfile.write(text.encode())

            do_GET = do_POST = do_PUT = do_DELETE = serve

            def log_message(self, *arguments):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self._server.shutdown()
        self._server.server_close()
        assert not self.complaints, "\n".join(self.complaints)

    def make(self, name="bench", **changes):
        """A provider for a target in this cloud."""
        return self.provider(name, self.provider.settings_type.model_validate(self.target(**changes)))

    def sent(self, name):
        return [call.parameters for call in self.calls if call.name == name]

    def fail(self, name, fault, times=10**6):
        """Make the next calls of this name go wrong, beside what goes wrong already."""
        earlier, end = self.fault, len(self.sent(name)) + times
        self.fault = lambda call: (
            fault if call.name == name and len(self.sent(name)) <= end else earlier(call)
        )

    def heal(self):
        self.fault = lambda call: None

    def _serve(self, method, path, headers, body):
        if path == "/address":
            return 200, {}, f"{self.controller}\n"
        try:
            with self._lock:
                call = self.read(method, path, headers, body)
                self.calls.append(call)
                fault = self.fault(call)
                if isinstance(fault, tuple):
                    return self.error(*fault)
                if fault in self.FAULTS:
                    return self.error(*self.FAULTS[fault])
                reply = self.answer(call)
        except Exception:
            self.complaints.append(traceback.format_exc())
            return self.error(*self.FAULTS["refuse"])
        if callable(fault):
            fault()
        return None if fault else reply
