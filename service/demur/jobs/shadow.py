"""Counting the labels that have come for the decisions that a shadow scored."""

from demur.service import Service
from demur.shadow import cases, comparisons


class ShadowLabels:
    def __init__(self, service: Service) -> None:
        self._database = service.database
        self._reached: dict[int, str] = {}  # For each comparison, the last case that was looked at.

    async def count(self) -> None:
        """Goes round each comparison's cases. A page without news ends the run, so a long backlog costs little."""
        self._reached = {each: self._reached.get(each, "") for each in await self._database.read(comparisons.all_ids)}
        for comparison, after in self._reached.items():
            self._reached[comparison] = await cases.count_settled(self._database, comparison, after, whole=False)
