"""The tools that take a whole site: crawl and map_site."""
