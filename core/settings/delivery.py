"""Where incidents are sent."""

from tapshift.settings.section import Section


class DeliverySettings(Section):
    pass
