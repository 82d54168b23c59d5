"""The jobs that nextfix is timed beside. Each takes the options of `nextfix run`."""
