"""Makes any connection or name lookup beyond loopback fail. On PYTHONPATH, it holds for child processes too."""

import ipaddress
import socket


def _refuse_outside(host):
    try:
        is_loopback = ipaddress.ip_address(host).is_loopback
    except ValueError:
        is_loopback = host == "localhost"
    if not is_loopback:
        # Not an OSError, which the code under test would take for a network fault and retry.
        raise AssertionError(f"a test tried to reach {host}")


def install(set_attribute):
    connect, getaddrinfo = socket.socket.connect, socket.getaddrinfo

    def guarded_connect(self, address):
        if self.family != socket.AF_UNIX:
            _refuse_outside(address[0])
        return connect(self, address)

    def guarded_lookup(host, *arguments, **options):
        _refuse_outside(host)
        return getaddrinfo(host, *arguments, **options)

    set_attribute(socket.socket, "connect", guarded_connect)
    set_attribute(socket, "getaddrinfo", guarded_lookup)


if __name__ == "sitecustomize":
    install(setattr)
