"""Which topics to read, and how to reach them."""

from tapshift.settings.section import Section


class KafkaSettings(Section):
    pass
