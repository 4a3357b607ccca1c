"""Each source's URLs and format. A parser turns bytes into `Parsed`, and never sees the network or the clock."""
