"""The sections that say where messages go."""

from fusewise.config.section import Section


class Mqtt(Section):
    url: str
