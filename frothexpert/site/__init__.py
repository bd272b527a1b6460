"""Reads and writes a site's folder: `knowledge/` and `rules/` for people, `state/` for us."""

from frothexpert.site.loading import open_site
from frothexpert.site.model import Site, SiteCell

__all__ = ["Site", "SiteCell", "open_site"]
