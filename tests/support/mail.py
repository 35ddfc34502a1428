"""A mail server on loopback."""

import email
import email.policy
from collections import defaultdict

import pytest
from aiosmtpd.controller import Controller

from tests.support.needs import free_port


class Mailbox:
    """A mail server that refuses the addresses in `unknown`."""

    def __init__(self):
        self.letters, self.unknown = defaultdict(list), set()

    async def handle_RCPT(self, server, session, envelope, address, options):  # noqa: N802
        if address in self.unknown:
            return "550 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):  # noqa: N802
        for address in envelope.rcpt_tos:
            letter = email.message_from_bytes(envelope.content, policy=email.policy.default)
            self.letters[address].append(letter)
        return "250 OK"

    def changes(self, address):
        return [letter["subject"].partition(":")[0] for letter in self.letters[address]]


@pytest.fixture
def mail():
    mailbox = Mailbox()
    server = Controller(mailbox, hostname="127.0.0.1", port=free_port())
    mailbox.url = f"mailto://127.0.0.1:{server.port}?from=a@example.org"
    server.start()
    yield mailbox
    server.stop()
