"""A webhook, as https://www.standardwebhooks.com specifies it."""

from dataclasses import dataclass

from pydantic import SecretStr
from standardwebhooks import Webhook

from tapshift.clock import WallClock
from tapshift.service.delivery.bulletin import Bulletin
from tapshift.service.delivery.message import Message
from tapshift.service.delivery.posting import post_json
from tapshift.service.rendering import to_json


@dataclass(frozen=True)
class WebhookTarget:
    url: SecretStr
    secret: SecretStr | None

    def send(self, message: Message) -> None:
        incident = message.incident
        acknowledged = message.change == "acknowledged"
        event = {
            "type": f"incident.{message.change}",
            "timestamp": incident.acknowledged_at if acknowledged else incident.updated_at,
            "data": {**incident.model_dump(), "url": message.link},
        }
        self._post(message.id, event, message.timezone)

    def send_bulletin(self, bulletin: Bulletin) -> None:
        data = {**bulletin.figures, "url": bulletin.link}
        event = {"type": "report.ready", "timestamp": WallClock().now(), "data": data}
        self._post(bulletin.id, event, bulletin.timezone)

    def _post(self, message_id: str, event: object, timezone: str) -> None:
        body = to_json(event, timezone).rstrip()
        attempted = WallClock().now()  # Receivers check it against their own clocks.
        headers = {"webhook-id": message_id, "webhook-timestamp": str(int(attempted.timestamp()))}
        if self.secret:
            signer = Webhook(self.secret.get_secret_value())
            headers["webhook-signature"] = signer.sign(message_id, attempted, body)
        post_json(self.url, body, headers)
