"""The one way out to the network, and the guard on pages."""
