"""`map_site`: the URLs of a site, from what the site says about itself, without reading its pages."""

from __future__ import annotations

from websum.core.result import Result
from websum.tools.base import Call, Tool
from websum.tools.site.map.arguments import MapArguments


async def map_site(call: Call, args: MapArguments) -> Result:
    from websum.tools.site.map.reply import RecentMaps, reply

    return await reply(call, args, await call.services.shared(RecentMaps).get(call, args))


TOOL = Tool(
    "map_site",
    "List the URLs of a site from its index, sitemaps and start page. With `context`, finds the right page.",
    MapArguments,
    map_site,
    positional="url",
)
