"""The market tools. Each module is imported only when its tool is used."""
