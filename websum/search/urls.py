from websum.net.urls import owner_domain as site_of
from websum.net.urls import page_key

__all__ = ["page_key", "site_of"]
