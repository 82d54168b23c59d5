"""Where pings come from: files, data frames, records of a feed, and a simulated fleet."""
