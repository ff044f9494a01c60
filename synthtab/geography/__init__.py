"""Pairs of coordinates, the places that hold them, and coarse maps of where they lie."""

from synthtab.geography.places import Located, place_candidates
from synthtab.geography.points import Point, find_points
from synthtab.geography.tiles import Tiles
from synthtab.geography.tiling import tiles_of
