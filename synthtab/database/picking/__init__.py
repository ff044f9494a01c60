"""Filling a foreign key: from the cells that each row wants, to a row that has nearly those."""

from synthtab.database.picking.demand import in_demand
from synthtab.database.picking.depths import depths, pick_above
from synthtab.database.picking.picker import Veto, pick
from synthtab.database.picking.wanted import choose_wanted, popularity

__all__ = ["Veto", "choose_wanted", "depths", "in_demand", "pick", "pick_above", "popularity"]
