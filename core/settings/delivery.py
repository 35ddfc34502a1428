"""Where incidents are sent."""

import base64
import logging
import re
from collections import Counter
from dataclasses import dataclass, replace
from functools import cache
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, SecretStr, field_validator
from pydantic_settings import NoDecode

from tapshift.incidents import Severity
from tapshift.settings.section import CommaList, Section


def _split_spaces(value: object) -> object:
    # Not commas, which URLs may hold.
    return value.split() if isinstance(value, str) else value


def _require_web_address(url: str) -> str:
    try:
        parts = urlsplit(url)
        usable = parts.scheme in {"http", "https"} and parts.hostname and parts.port != 0
    except ValueError:  # Its message would quote the address.
        usable = False
    if not usable:
        raise ValueError("give a whole address that starts with http:// or https://")
    return url


def _require_secret_web_address(url: SecretStr) -> SecretStr:
    _require_web_address(url.get_secret_value())
    return url


def _require_scheme(url: SecretStr) -> SecretStr:
    if not re.match(r"[A-Za-z][A-Za-z0-9]{1,31}://", url.get_secret_value()):
        raise ValueError("give an Apprise URL, which starts like slack:// or mailtos://")
    return url


WebAddress = Annotated[SecretStr, AfterValidator(_require_secret_web_address)]
AppriseUrl = Annotated[SecretStr, AfterValidator(_require_scheme)]
WebAddresses = Annotated[tuple[WebAddress, ...], NoDecode, BeforeValidator(_split_spaces)]
AppriseUrls = Annotated[tuple[AppriseUrl, ...], NoDecode, BeforeValidator(_split_spaces)]


@dataclass(frozen=True)
class Destination:
    """A target as configured. Only its name is ever stored or shown."""

    name: str
    kind: Literal["webhook", "alertmanager", "notify"]
    url: SecretStr
    least_severity: Severity
    mailbox: str | None = None  # Which of an email URL's recipients this is.


class DeliverySettings(Section):
    webhook: WebAddresses = ()
    """Addresses that get each change of an incident as JSON."""

    webhook_secret: SecretStr | None = None
    """The key that signs webhooks, by the Standard Webhooks scheme: whsec_, then base64."""

    alertmanager: WebAddresses = ()
    """Alertmanager's address, such as http://localhost:9093; for a cluster, each member's."""

    alertmanager_severity: Severity = "minor"
    """The least severity that is sent to Alertmanager."""

    alertmanager_labels: CommaList = ()
    """Labels to add to each alert, as NAME=VALUE, for routing or to tell networks apart."""

    notify: AppriseUrls = ()
    """Apprise URLs of chats and mailboxes, such as slack://... or mailtos://..."""

    notify_severity: Severity = "minor"
    """The least severity that is sent to chats and mailboxes."""

    public_url: Annotated[str, AfterValidator(_require_web_address)] | None = None
    """The address at which people reach the web page, for links in messages."""

    @field_validator("webhook_secret")
    @classmethod
    def _require_base64(cls, secret: SecretStr | None) -> SecretStr | None:
        if secret is None:
            return None
        key = secret.get_secret_value().removeprefix("whsec_").rstrip("=")
        try:
            usable = base64.b64decode(key + "=" * (-len(key) % 4), validate=True)
        except ValueError:
            usable = b""
        if not usable:
            raise ValueError("give whsec_ and then base64, as from `openssl rand -base64 32`")
        return secret

    @field_validator("alertmanager_labels")
    @classmethod
    def _require_labels(cls, labels: tuple[str, ...]) -> tuple[str, ...]:
        if not all(re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*=.+", label) for label in labels):
            raise ValueError("write each as NAME=VALUE, with letters, digits and _ in the name")
        return labels

    def destinations(self) -> list[Destination]:
        """The targets, named by their sort and order: `webhook`, `webhook-2`, `slack`. The
        further recipients of an email are `mailto.2` and so on.

        A name does not depend on the address, so waiting messages follow a corrected one.
        """
        unnumbered = [
            *(Destination("webhook", "webhook", url, "minor") for url in self.webhook),
            *(
                Destination("alertmanager", "alertmanager", url, self.alertmanager_severity)
                for url in self.alertmanager
            ),
            *(
                Destination(_scheme(url), "notify", url, self.notify_severity)
                for url in self.notify
            ),
        ]
        seen: Counter[str] = Counter()
        numbered = []
        for target in unnumbered:
            seen[target.name] += 1
            suffix = f"-{seen[target.name]}" if seen[target.name] > 1 else ""
            numbered += _for_each_mailbox(replace(target, name=target.name + suffix))
        return numbered


def _for_each_mailbox(target: Destination) -> list[Destination]:
    """Each recipient of an email gets a queue, so that one who bounces holds up no other."""
    return [
        replace(target, name=f"{target.name}.{number}" if number > 1 else target.name, mailbox=box)
        for number, box in enumerate(_mailboxes(target.url), 1)
    ] or [target]


@cache
def _mailboxes(url: SecretStr) -> list[str]:
    if _scheme(url) not in {"mailto", "mailtos"}:
        return []
    import apprise  # Slow to import.

    logging.getLogger("apprise").setLevel(logging.CRITICAL)  # It would quote a bad URL.
    mail: Any = apprise.Apprise.instantiate(url.get_secret_value())
    if mail is None:
        return []
    addressed = [address for _name, address in mail.targets]
    return list(dict.fromkeys([*addressed, *sorted(mail.cc), *sorted(mail.bcc)]))


def _scheme(url: SecretStr) -> str:
    scheme = url.get_secret_value().partition("://")[0].lower()
    return "notify" if scheme in {"http", "https"} else scheme
