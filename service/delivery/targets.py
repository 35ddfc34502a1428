"""From the settings to the targets that they name."""

from tapshift.service.delivery.message import Target
from tapshift.settings.delivery import DeliverySettings, Destination


def targets_of(settings: DeliverySettings) -> dict[str, Target]:
    return {place.name: _target(settings, place) for place in settings.destinations()}


def _target(settings: DeliverySettings, destination: Destination) -> Target:
    # Each brings a library that is slow to import, and that most set-ups never use.
    match destination.kind:
        case "webhook":
            from tapshift.service.delivery.webhook import WebhookTarget

            return WebhookTarget(destination.url, settings.webhook_secret)
        case "alertmanager":
            from tapshift.service.delivery.alertmanager import AlertmanagerTarget

            return AlertmanagerTarget(destination.url, settings.alertmanager_labels)
        case "notify":
            from tapshift.service.delivery.chat import ChatTarget

            return ChatTarget(destination.name, destination.url, destination.mailbox)
